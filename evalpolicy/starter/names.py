"""What a column's name suggests. A name is only ever one sign: the values must bear it out."""

import re
from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache

from evalpolicy.policy.keys.columns import CLASS_PLACEHOLDER

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_INDEX = re.compile(r"\[\d+\]")


@lru_cache(maxsize=2**16)
def words_of(name: str) -> frozenset[str]:
    """In lower case, whether the name is written as `y_pred1`, `yPred1` or `Y PRED 1`."""
    return frozenset(word.lower() for word in _WORD.findall(_INDEX.sub("", name)))


_SURELY_TRUTH = words_of("true truth groundtruth truelabel ytrue ytest actual actuals gt")
_TRUTH = _SURELY_TRUTH | words_of("gold obs observed expected reference real")
"""The others are everyday words too, as in `gold_member`, and so count only by themselves."""
_LABEL = words_of("label labels target targets y")
_MAY_BE_A_LABEL = words_of("class classes category outcome diagnosis response tags")
_ANSWER = words_of(
    "pred preds predict predicted prediction predictions ypred predlabel hat yhat said guess "
    "inferred scored"
)
_OUTPUT = words_of(
    "output outputs model decision result bert catboost clf cnn ensemble gbm lgb lgbm lightgbm "
    "logreg lr mlp nn rf svm xgb xgboost"
)
_PROBABILITY = words_of("p prob probs proba probas probability probabilities yprob yproba softmax")
_LOGIT = words_of("logit logits")
_CONFIDENCE = words_of("conf confidence confidences certainty")
_SCORE = words_of("score scores yscore risk propensity pd") | _PROBABILITY | _LOGIT | _CONFIDENCE
_FILLER = words_of(
    "ground is has of the value values val name names id ids idx index test valid validation "
    "pos positive raw final oof maker"
)
_BOOKKEEPING = words_of(
    "id ids idx index row unnamed weight weights count n fold split epoch step time timestamp "
    "threshold loss rank version correct match error errors residual"
)
_EARLIER_MODEL = words_of("baseline old prev previous prod production champion")
_DECISION = words_of("selected hired approved admitted accepted shortlisted offered promoted")
_ID = words_of("id uuid guid filename")
_OF_A_LABEL = _TRUTH | _LABEL | _MAY_BE_A_LABEL | _FILLER
_OF_AN_OUTPUT = _ANSWER | _OUTPUT | _SCORE | _LABEL | _MAY_BE_A_LABEL | _FILLER


class TruthRank(IntEnum):
    """How clearly a name says "the true label"."""

    NONE = 0
    PERHAPS = 1
    """As `outcome` or `churn_label`. Features are called so too."""
    IN_PART = 2
    """As `actual_churn`."""
    LABEL = 3
    """As `label` or `target`. Some tools call their answers so."""
    TRUTH = 4
    """As `y_true` or `groundtruth`."""


def _own_words(name: str) -> frozenset[str]:
    """Those of its last part, if it reaches into nested data."""
    return words_of(name.rpartition(".")[2]) or words_of(name)


def is_an_answer(name: str) -> bool:
    """Whether a column of classes is named as the model's answer."""
    words = words_of(name)
    if _own_words(name) & _TRUTH:
        return False
    return bool(words & _ANSWER) or (bool(words & _OUTPUT) and words <= _OF_AN_OUTPUT)


def truth_rank(name: str) -> TruthRank:
    """How clearly the name of a column of classes says that they are the true ones."""
    words = _own_words(name)
    if is_an_answer(name):
        return TruthRank.NONE
    if "true" in words and words & {"positive", "negative"}:
        return TruthRank.NONE
    is_a_statement = bool(words & {"is", "has"})
    is_only_about_truth = bool(words & _TRUTH) and words <= _OF_A_LABEL
    if (is_only_about_truth and not is_a_statement) or words == {"correct", "label"}:
        return TruthRank.TRUTH
    if words & _SURELY_TRUTH:
        return TruthRank.IN_PART
    if words & _LABEL and words <= _OF_A_LABEL:
        return TruthRank.LABEL
    if words & (_TRUTH | _LABEL | _MAY_BE_A_LABEL):
        return TruthRank.PERHAPS
    return TruthRank.NONE


def subject_of(name: str) -> frozenset[str]:
    """The words that say what an output is about: `churn` in `churn_pred`."""
    return words_of(name) - _OF_AN_OUTPUT


def is_bookkeeping(name: str) -> bool:
    """Whether it names a row's number, fold, weight or the like."""
    words = _own_words(name)
    has_a_word_for_a_class = bool(words & (_TRUTH | _LABEL | _ANSWER | {"class"}))
    names_a_class = has_a_word_for_a_class and words <= _OF_A_LABEL | _ANSWER
    return bool(words & _BOOKKEEPING) and not names_a_class


def is_a_score(name: str) -> bool:
    """Whether a column of numbers is named as a model's output, at least in part."""
    if is_bookkeeping(name) or _own_words(name) & (_TRUTH - {"true"}):
        return False
    return bool(words_of(name) & _SCORE) or is_an_answer(name)


def is_only_a_score(name: str, subjects: Collection[str]) -> bool:
    """Whether its other words are all among `subjects`, unlike those of `credit_score`."""
    return is_a_score(name) and all(word in subjects or word.isdigit() for word in subject_of(name))


def is_a_probability(name: str) -> bool:
    """Whether it says probability or prediction, as a feature's name seldom does."""
    return bool(words_of(name) & (_PROBABILITY | _ANSWER))


def is_a_logit(name: str) -> bool:
    """Whether a name says that its numbers are logits."""
    return bool(words_of(name) & _LOGIT)


def is_of_an_earlier_model(name: str) -> bool:
    """As `baseline_score`."""
    return bool(words_of(name) & _EARLIER_MODEL)


def is_a_decision(name: str) -> bool:
    """As `hired`: what was done about a person, rather than what is true of them."""
    return bool(words_of(name) & _DECISION)


def is_an_id(name: str) -> bool:
    """As `id`, `PassengerId` or `filename`."""
    return bool(_own_words(name) & _ID) and not words_of(name) & (_TRUTH | _LABEL | _ANSWER)


def fixed_part(pattern: str) -> str:
    """What a pattern's name says, apart from the class."""
    return pattern.replace(CLASS_PLACEHOLDER, "")


def marks_the_truth(affix: str) -> bool:
    """Whether the fixed part of a pattern suits columns of true labels, as `is_` and `true_` do."""
    return words_of(affix) <= _OF_A_LABEL


def marks_an_output(affix: str) -> bool:
    """Whether it suits a model's outputs, as `p_` and `_pred` do."""
    return is_only_a_score(affix, ())
