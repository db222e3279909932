# Writes tests/validation/reference.json. Run it from the repository root:
#
#     Rscript tools/make_validation_reference.R
#
# It needs pROC, rms and jsonlite, all on conda-forge. The two rules are those in
# tests/validation/test_validate.py.

pima <- read.csv(file.path("tests", "data", "pima.csv"))
y <- as.integer(pima$type == "Yes")
log_odds <- -9 + 0.04501 * pima$glu + 0.09 * pima$bmi
other_log_odds <- -2.55 + 0.06 * pima$age
subject <- (order(order(pima$glu + 500 * y)) - 1) %/% 4

make_roc <- function(scores) pROC::roc(y, scores, direction = "<", quiet = TRUE)
compute_wald_interval <- function(fit, term) {
  unname(coef(fit)[term] + c(0, -1, 1) * qnorm(0.975) * sqrt(vcov(fit)[term, term]))
}
compute_wilson_interval <- function(is_success) {
  test <- prop.test(sum(is_success), length(is_success), correct = FALSE)
  unname(c(test$estimate, test$conf.int))
}

is_predicted <- log_odds >= 0
is_correct <- is_predicted == y
is_other_correct <- (other_log_odds >= 0) == y
slope_fit <- rms::lrm(y ~ log_odds, x = TRUE, y = TRUE)
intercept_fit <- glm(y ~ offset(log_odds), family = binomial, epsilon = 1e-12)
auc_test <- pROC::roc.test(make_roc(log_odds), make_roc(other_log_odds), method = "delong")

reference <- list(
  versions = list(pROC = format(packageVersion("pROC")), rms = format(packageVersion("rms"))),
  measures = list(
    error = compute_wilson_interval(!is_correct),
    sensitivity = compute_wilson_interval(is_correct[y == 1]),
    specificity = compute_wilson_interval(is_correct[y == 0]),
    ppv = compute_wilson_interval(is_correct[is_predicted]),
    npv = compute_wilson_interval(is_correct[!is_predicted]),
    auc = as.numeric(pROC::ci.auc(make_roc(log_odds), method = "delong"))[c(2, 1, 3)],
    calibration_slope = compute_wald_interval(slope_fit, 2),
    calibration_intercept = compute_wald_interval(intercept_fit, 1)
  ),
  brier = unname(rms::val.prob(logit = log_odds, y = y, pl = FALSE)["Brier"]),
  auc_difference = list(interval = as.numeric(auc_test$conf.int), p_value = auc_test$p.value),
  error_p_value = binom.test(
    sum(is_correct & !is_other_correct), sum(is_correct != is_other_correct)
  )$p.value,
  subject = subject,
  clustered_slope = compute_wald_interval(rms::robcov(slope_fit, subject), 2)
)
jsonlite::write_json(
  reference, file.path("tests", "validation", "reference.json"), auto_unbox = TRUE, digits = NA
)
