# Run rpart or ranger as run.py runs a Python contender: peers.R CONTENDER FOLDER name=value...

arguments <- commandArgs(trailingOnly = TRUE)
pairs <- strsplit(arguments[-(1:2)], "=")
given <- setNames(lapply(pairs, function(pair) type.convert(pair[2], as.is = TRUE)), sapply(pairs, `[`, 1))
folder <- arguments[2]
classify <- given$task == "classification"
table <- read.csv(file.path(folder, "table.csv"), stringsAsFactors = TRUE, na.strings = "")
if (classify) table$y <- factor(table$y)
library(arguments[1], character.only = TRUE)
set.seed(0)

fit_rpart <- function(rows) {
  control <- list(cp = 0, xval = 10, maxcompete = 0)
  if (!is.null(given$min_samples_leaf)) {
    control <- c(control, minbucket = given$min_samples_leaf, minsplit = 2 * given$min_samples_leaf,
                 maxsurrogate = given$max_surrogates, maxdepth = given$max_depth)
  }
  rpart(y ~ ., rows, control = do.call(rpart.control, control))
}

predict_rpart <- function(model, rows) {
  predict(prune(model, cp = model$cptable[which.min(model$cptable[, "xerror"]), "CP"]), rows)
}

fit_ranger <- function(rows) {
  ranger(x = rows[names(rows) != "y"], y = rows$y, probability = classify, num.threads = given$threads,
         num.trees = if (is.null(given$n_trees)) 500 else given$n_trees, mtry = given$max_features,
         min.node.size = given$min_samples_leaf, verbose = FALSE)
}

predict_ranger <- function(model, rows) {
  answers <- predict(model, rows, num.threads = given$threads)$predictions
  if (classify) answers[, levels(rows$y)] else answers
}

if (arguments[1] == "ranger") { # It takes no missing values: a number gets the median, a category a level of its own.
  table[] <- lapply(table, function(column) {
    if (is.factor(column)) addNA(column, ifany = TRUE) else replace(column, is.na(column), median(column, na.rm = TRUE))
  })
}

splits <- read.csv(file.path(folder, "splits.csv"))
for (split in seq_along(splits)) {
  learnt <- table[splits[[split]] == 0, ]
  seconds <- c()
  while (length(seconds) == 0 || (length(seconds) < given$repeats && sum(seconds) < given$patience)) {
    model <- NULL
    seconds <- c(seconds, system.time(model <- get(paste0("fit_", arguments[1]))(learnt))[["elapsed"]])
  }
  answers <- get(paste0("predict_", arguments[1]))(model, table[splits[[split]] == 1, ])
  writeBin(as.double(t(answers)), file.path(folder, paste0("answers", split - 1)))
  peak <- gsub("[^0-9]", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE))
  cat(sprintf('{"seconds": [%s], "peak_kb": %s}\n', paste(seconds, collapse = ", "), peak))
}
