"""The files of the shipped examples."""

from support.paths import ROOT


def files(name):
    data = "breast-cancer" if name == "cancer-screening" else name
    return str(ROOT / f"policies/{name}.yaml"), str(ROOT / f"fixtures/{data}.csv")
