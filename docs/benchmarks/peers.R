# Time one fit of an R peer. It prints the seconds, the log-likelihood and the estimates.
# Usage: Rscript peers.R MODEL FORMULA FILE SLOW
arguments <- commandArgs(trailingOnly = TRUE)
model <- arguments[1]
formula <- as.formula(arguments[2])
data <- read.csv(arguments[3])

# Packages are compiled already, and compiling this script would count against the peer.
invisible(compiler::enableJIT(0))
package <- if (model == "decay") "frontier" else "sfaR"
suppressMessages(library(package, character.only = TRUE))
if (model == "decay") data <- plm::pdata.frame(data, c("farmid", "year"))
if (model == "selection") data[is.na(data)] <- 0  # sfaR would drop the rows that are not selected.

fit <- switch(model,
  halfnormal = function() sfacross(formula, data = data, udist = "hnormal"),
  determinant = function() sfacross(formula, uhet = ~z, data = data, udist = "hnormal"),
  gamma = function() sfacross(formula, data = data, udist = "gamma"),
  classes = function() sfalcmcross(formula, data = data),
  cost_classes = function() sfalcmcross(formula, data = data, S = -1),
  selection = function() sfaselectioncross(adopted ~ z1 + z2 + log_x1, formula, data = data),
  decay = function() sfa(formula, data = data, timeEffect = TRUE)
)

clock <- function() {
  gc()  # As system.time does: a full collection takes longer than a small fit.
  start <- Sys.time()
  result <- fit()
  errors <- sqrt(diag(vcov(result)))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  c(seconds, as.numeric(logLik(result)), coef(result))
}

figures <- clock()
if (figures[1] <= as.numeric(arguments[4])) figures <- clock()
cat("\n", sprintf("%.17g", figures), "\n")
