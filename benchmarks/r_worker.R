# Answers requests on standard input. Each names a task and a folder of binary files, and gets a file of numbers back.
suppressMessages({
  library(glmnet)
  library(susieR)
})
requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1))) {
  words <- strsplit(request, "\t")[[1]]
  read <- function(name) {
    file <- file.path(words[2], name)
    matrix(readBin(file, "double", file.size(file) / 8), as.integer(words[3]))
  }
  X <- read("X")
  y <- drop(read("y"))
  start <- Sys.time()
  elapsed <- function() as.numeric(Sys.time() - start, units = "secs")
  if (words[4] == "cox") y <- survival::Surv(y[, 1], y[, 2])
  if (words[1] == "path") {
    answer <- c()
    while (length(answer) < 5 && sum(answer) < 2) {
      start <- Sys.time()
      suppressWarnings(glmnet(X, y, family = words[4]))
      answer <- c(answer, elapsed())
    }
    seconds <- min(answer)
  } else if (words[1] == "lasso") {
    set.seed(0)
    fit <- suppressWarnings(cv.glmnet(X, y, family = words[4], nfolds = 10))
    seconds <- elapsed()
    answer <- unlist(lapply(c(coef(fit, s = "lambda.min")), function(part) as.vector(as.matrix(part))))
  } else {
    fit <- suppressMessages(suppressWarnings(susie(X, y, L = as.integer(words[4]))))
    seconds <- elapsed()
    answer <- c(fit$pip, unlist(lapply(fit$sets$cs, function(set) seq_len(ncol(X)) %in% set)))
  }
  writeBin(c(seconds, as.double(answer)), file.path(words[2], "answer"))
  cat("done\n")
}
