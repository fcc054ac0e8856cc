# Called by quinlan_peers.py, with a CSV whose first column is the class.
#   time:   prints a line when the data is loaded, and then the seconds that each fit takes
#   folds:  prints the held-out error and the mean size over 5 folds by row number
library(C50)

args <- as.list(commandArgs(trailingOnly = TRUE))
names(args) <- c("job", "path", "rules", "trials")
args <- type.convert(args, as.is = TRUE)

data <- read.csv(args$path, stringsAsFactors = TRUE, na.strings = "?")
x <- data[-1]
y <- data[[1]]
fit <- function(x, y) C5.0(x, y, rules = args$rules, trials = args$trials)

if (args$job == "time") {
  cat("loaded\n")
  repeat cat(system.time(fit(x, y))[["elapsed"]], "\n")
}

fold <- (seq_along(y) - 1) %% 5
results <- sapply(0:4, function(held) {
  model <- fit(x[fold != held, ], y[fold != held])
  c(sum(predict(model, x[fold == held, ]) != y[fold == held]), sum(model$size))
})
# C50 gives no size when it abandons boosting.
cat(sum(results[1, ]) / length(y), mean(results[2, ], na.rm = TRUE), "\n")
