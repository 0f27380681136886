# Times glmnet on the binary files in a folder, and writes the seconds, then each fit's intercept and coefficients.
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  file <- file.path(arguments[1], name)
  readBin(file, "double", file.size(file) / 8)
}
suppressMessages(library(glmnet))
y <- read("y")
X <- matrix(read("X"), length(y))
lambdas <- read("lambdas")
glmnet.control(fdev = 0, devmax = 1)
times <- c()
while (length(times) < 5 && sum(times) < 2) {
  start <- Sys.time()
  fit <- glmnet(X, y, family = arguments[2], lambda = lambdas, standardize = FALSE)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(c(min(times), as.vector(as.matrix(coef(fit)))), file.path(arguments[1], "fit"))
