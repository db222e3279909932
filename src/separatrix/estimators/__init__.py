"""The methods as scikit-learn classifiers."""

from separatrix.estimators.additive import SparseAdditiveClassifier
from separatrix.estimators.exact import IPOLDF, RevisedIPLPOLDF, RevisedIPOLDF
from separatrix.estimators.gaussian import QDF, RDA, FisherLDF, MahalanobisClassifier
from separatrix.estimators.given import linear_rule
from separatrix.estimators.hinge import HardMarginSVM, RevisedLPOLDF, SoftMarginSVM
from separatrix.estimators.logistic import LogisticLDF
from separatrix.estimators.penalized import PenalizedLogisticLDF
from separatrix.estimators.robust import RobustFisherLDF
from separatrix.estimators.saving import load_model, save_model
from separatrix.estimators.score_card import PointsScore
from separatrix.estimators.taguchi import MahalanobisTaguchi

__all__ = [
    "IPOLDF",
    "QDF",
    "RDA",
    "FisherLDF",
    "HardMarginSVM",
    "LogisticLDF",
    "MahalanobisClassifier",
    "MahalanobisTaguchi",
    "PenalizedLogisticLDF",
    "PointsScore",
    "RevisedIPLPOLDF",
    "RevisedIPOLDF",
    "RevisedLPOLDF",
    "RobustFisherLDF",
    "SoftMarginSVM",
    "SparseAdditiveClassifier",
    "linear_rule",
    "load_model",
    "save_model",
]
