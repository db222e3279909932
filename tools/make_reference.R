# Writes the files in tests/reference/ whose values come from R. Run it from the repository root:
#
#     Rscript tools/make_reference.R
#
# It needs MASS, robustbase 0.99-0 or later, rrcov, brglm2 and jsonlite, all on conda-forge.

stopifnot(packageVersion("robustbase") >= "0.99.0")

POSITIVE_CLASSES <- c(
  banknote = "genuine", iris_vv = "versicolor", pima = "Yes", hemophilia = "carrier",
  crabs_sex = "M", endometrial = "high"
)
GAUSSIAN_DATASETS <- setdiff(names(POSITIVE_CLASSES), "endometrial")
SEPARATED_DATASETS <- c("banknote", "endometrial")
CONVENTION <- paste(
  "Scores and posteriors point to positive_class. Row numbers count the CSV's data rows from 1.",
  "A coefficient vector that includes the intercept has it first."
)

read_dataset <- function(name) {
  if (name == "iris") {
    # Three classes of unequal size.
    return(list(name = name, X = as.matrix(iris[21:150, 1:4]), classes = iris$Species[21:150]))
  }
  table <- read.csv(file.path("tests", "data", paste0(name, ".csv")), check.names = FALSE)
  is_positive <- table[[ncol(table)]] == POSITIVE_CLASSES[[name]]
  list(
    name = name,
    X = as.matrix(table[-ncol(table)]),
    is_positive = is_positive,
    classes = factor(is_positive, c(FALSE, TRUE), c("negative", "positive"))
  )
}

# Writes one line per data set, so that a diff shows which one changed.
write_reference <- function(file, packages, method, names, compute_values) {
  encode <- function(value) jsonlite::toJSON(value, auto_unbox = TRUE, digits = NA)
  versions <- paste(packages, sapply(packages, packageDescription, fields = "Version"))
  lines <- sapply(names, function(name) {
    data <- read_dataset(name)
    header <- list(positive_class = POSITIVE_CLASSES[name], variables = colnames(data$X))
    sprintf('"%s": %s', name, encode(c(header, compute_values(data))))
  })
  writeLines(
    c(
      sprintf('{"software": %s,', encode(c(paste("R", getRversion()), versions))),
      sprintf('"method": %s,', encode(method)),
      sprintf('"convention": %s,', encode(CONVENTION)),
      '"datasets": {', paste(lines, collapse = ",\n"), "}}"
    ),
    file.path("tests", "reference", paste0(file, ".json"))
  )
}

compute_class_covariances <- function(data) {
  lapply(split.data.frame(data$X, data$classes), cov)
}

compute_pooled_covariance <- function(data) {
  scatter <- Map(`*`, compute_class_covariances(data), table(data$classes) - 1)
  Reduce(`+`, scatter) / (nrow(data$X) - nlevels(data$classes))
}

summarize_errors <- function(data, posteriors) {
  is_error <- (posteriors[, "positive"] > 0.5) != data$is_positive
  list(
    total = sum(is_error),
    in_positive = sum(is_error & data$is_positive),
    in_negative = sum(is_error & !data$is_positive),
    rows = I(unname(which(is_error)))
  )
}

# `fit_classifier` is MASS::lda or MASS::qda.
compute_classifier_values <- function(data, fit_classifier) {
  priors <- list(
    equal_priors = c(0.5, 0.5),
    proportional_priors = as.vector(proportions(table(data$classes)))
  )
  lapply(priors, function(prior) {
    fit <- fit_classifier(data$X, data$classes, prior = prior)
    posteriors <- predict(fit, data$X)$posterior
    held_out <- fit_classifier(data$X, data$classes, prior = prior, CV = TRUE)$posterior
    values <- list(
      misclassified = summarize_errors(data, posteriors),
      loo_misclassified = summarize_errors(data, held_out),
      log_odds_first5 = log(posteriors[1:5, "positive"] / posteriors[1:5, "negative"]),
      posterior_first5 = posteriors[1:5, "positive"]
    )
    if (inherits(fit, "lda")) {
      values$coef <- drop(fit$scaling %*% (diff(fit$means) %*% fit$scaling))
      values$intercept <- diff(log(prior)) - sum(values$coef * colMeans(fit$means))
    }
    values
  })
}

# Box (1949). None of the packages reports it.
compute_box_m <- function(data) {
  p <- ncol(data$X)
  dof <- as.vector(table(data$classes)) - 1
  q <- length(dof) - 1
  log_determinants <- log(sapply(compute_class_covariances(data), det))
  m <- sum(dof) * log(det(compute_pooled_covariance(data))) - sum(dof * log_determinants)
  c1 <- (sum(1 / dof) - 1 / sum(dof)) * (2 * p^2 + 3 * p - 1) / (6 * (p + 1) * q)
  c2 <- (sum(1 / dof^2) - 1 / sum(dof)^2) * (p - 1) * (p + 2) / (6 * q)
  df1 <- q * p * (p + 1) / 2
  df2 <- (df1 + 2) / abs(c2 - c1^2)
  b <- df2 / (1 - c1 + 2 / df2)
  f <- if (c2 > c1^2) m * (1 - c1 - df1 / df2) / df1 else df2 * m / (df1 * (b - m))
  list(
    M = m, chi2 = m * (1 - c1), df = df1, p = pchisq(m * (1 - c1), df1, lower.tail = FALSE),
    F = f, F_df2 = df2, F_p = pf(f, df1, df2, lower.tail = FALSE)
  )
}

compute_test_values <- function(data) {
  wilks <- summary(manova(data$X ~ data$classes), test = "Wilks")$stats[1, -1]
  pooled <- compute_pooled_covariance(data)
  fit <- MASS::lda(data$X, data$classes)
  distance <- drop(diff(fit$means) %*% fit$scaling)
  canonical <- drop(fit$scaling) * sign(distance)
  list(
    wilks = setNames(as.list(wilks), c("lambda", "F", "df1", "df2", "p")),
    hotelling_T2 = prod(fit$counts) / fit$N * distance^2,
    mahalanobis_D2 = distance^2,
    canonical_correlation = cancor(data$X, 1 * data$is_positive)$cor,
    box_m = compute_box_m(data),
    canonical_coef = canonical,
    standardized_coef = canonical * sqrt(diag(pooled)),
    structure_within = drop(pooled %*% canonical) / sqrt(diag(pooled)),
    structure_total = drop(cor(data$X, data$X %*% canonical))
  )
}

compute_multiclass_values <- function(data) {
  fit <- MASS::lda(data$X, data$classes)
  predicted <- predict(fit, data$X)
  held_out <- MASS::lda(data$X, data$classes, CV = TRUE)$class
  wilks <- summary(manova(data$X ~ data$classes), test = "Wilks")$stats[1, -1]
  indicators <- model.matrix(~ data$classes)[, -1]
  list(
    scaling = unname(fit$scaling), variance_share = proportions(fit$svd^2),
    canonical_correlation = cancor(data$X, indicators)$cor,
    scores_first5 = unname(predicted$x[1:5, ]),
    posterior_last5 = unname(tail(predicted$posterior, 5)),
    confusion = unname(unclass(table(data$classes, predicted$class))),
    loo_confusion = unname(unclass(table(data$classes, held_out))),
    wilks = setNames(as.list(wilks), c("lambda", "F", "df1", "df2", "p")),
    bartlett_chi2 = rrcov::Wilks.test(data$X, data$classes)$parameter[[1]],
    box_m = compute_box_m(data)
  )
}

compute_regression_values <- function(data) {
  fit <- lm(2 * data$is_positive - 1 ~ data$X)
  table <- coef(summary(fit))
  list(
    coef = table[, 1], se = table[, 2], t = table[, 3], p = table[, 4],
    ci95 = unname(confint(fit)), r_squared = summary(fit)$r.squared
  )
}

compute_logistic_values <- function(data) {
  if (data$name == "banknote") {
    return(list(mle_exists = FALSE))
  }
  # Under quasi-complete separation glm stops on its way to infinity; the other terms converge.
  is_separated <- data$name %in% SEPARATED_DATASETS
  control <- glm.control(epsilon = if (is_separated) 1e-10 else 1e-14, maxit = 100)
  fit_glm <- function(start) {
    suppressWarnings(glm(data$is_positive ~ data$X, binomial, start = start, control = control))
  }
  # The restart makes the standard errors use the weights at the solution.
  fit <- fit_glm(coef(fit_glm(NULL)))
  list(
    mle_exists = !is_separated, coef = coef(fit), se = sqrt(diag(vcov(fit))),
    loglik = as.numeric(logLik(fit)), deviance = deviance(fit), aic = AIC(fit)
  )
}

compute_firth_values <- function(data) {
  fit <- suppressWarnings(glm(
    data$is_positive ~ data$X, binomial,
    method = brglm2::brglmFit, type = "AS_mean", epsilon = 1e-10, maxit = 5000, slowit = 0.5
  ))
  list(coef = coef(fit), se = sqrt(diag(vcov(fit))))
}

compute_class_mcd <- function(data, rows) {
  X <- data$X[rows, ]
  fit_mcd <- function(seed) {
    set.seed(seed)
    robustbase::covMcd(X)
  }
  log_determinants <- sapply(1:20, function(seed) log(det(cov(X[fit_mcd(seed)$best, ]))))
  fit <- robustbase::covMcd(X, nsamp = "deterministic")
  list(
    h = fit$quan, max_log_determinant = max(log_determinants), support_rows = rows[fit$best],
    center = fit$center, cov = unname(fit$cov), outlier_rows = I(rows[fit$mcd.wt == 0])
  )
}

compute_mcd_values <- function(data) {
  class_rows <- split(seq_along(data$classes), data$classes)
  control <- rrcov::CovControlMcd(nsamp = "deterministic")
  linda <- rrcov::Linda(
    data$X, data$classes,
    prior = c(0.5, 0.5), method = "mcdA", cov.control = control
  )
  c(
    lapply(class_rows, compute_class_mcd, data = data),
    list(linda_coef = as.vector(diff(linda@ldf)), linda_intercept = as.vector(diff(linda@ldfconst)))
  )
}

write_reference(
  "lda", "MASS", "lda() and predict(); leave-one-out by CV = TRUE, which holds the priors fixed.",
  GAUSSIAN_DATASETS, function(data) compute_classifier_values(data, MASS::lda)
)
write_reference(
  "qda", "MASS", "qda() and predict(); leave-one-out by CV = TRUE, which holds the priors fixed.",
  GAUSSIAN_DATASETS, function(data) compute_classifier_values(data, MASS::qda)
)
write_reference(
  "tests", "MASS", "manova(), cancor() and lda(); Box's M by its textbook formulas.",
  GAUSSIAN_DATASETS, compute_test_values
)
write_reference(
  "multiclass", c("MASS", "rrcov"),
  "lda() with proportional priors, manova(), cancor() and Wilks.test() on rows 21 to 150 of iris.",
  "iris", compute_multiclass_values
)
write_reference(
  "regression", "stats", "lm() and confint() on y = +1/-1.",
  GAUSSIAN_DATASETS, compute_regression_values
)
write_reference(
  "logistic", "stats", "glm() with the binomial family.",
  names(POSITIVE_CLASSES), compute_logistic_values
)
write_reference(
  "firth", "brglm2", "glm() with brglmFit and type AS_mean, which is Firth's estimate.",
  names(POSITIVE_CLASSES), compute_firth_values
)
write_reference(
  "mcd", c("robustbase", "rrcov"),
  paste(
    "covMcd() on each class and Linda(method = 'mcdA'), with deterministic starts.",
    "max_log_determinant is the worst of 20 seeds of the random search, without correction factors."
  ),
  GAUSSIAN_DATASETS, compute_mcd_values
)
