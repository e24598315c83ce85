"""What the names of metrics mean, so that what is learnt on one tool's columns carries over to another's."""

import re
from collections.abc import Sequence

# Best first.
SIZE_NAMES = (
    *("loc", "loctotal", "totalloc", "sloc", "countlinecode", "ckoonumberoflinesofcode", "numberoflinesofcode"),
    *("linesofcode", "codelines", "nloc", "ncloc", "tloc", "lloc", "kloc", "lines", "numberoflines", "countline"),
    *("numlines", "linecount", "totallines"),
)

# A name, reduced to its letters and digits, has the first meaning whose pattern it contains. The abbreviations are
# those of McCabe's and Halstead's tools, ckjm, Understand, Eclipse Metrics, SonarQube and radon.
MEANINGS = {
    meaning: re.compile(pattern)
    for meaning, pattern in {
        "halstead level": r"halsteadlevel|^l$",
        "halstead content": r"halsteadcontent|^i$",
        "halstead difficulty": r"difficulty|^d$",
        "halstead effort": r"halstead(effort|(prog)?time)|^(e|t|effort)$",
        "halstead volume": r"halstead(volume|length|error|bugs)|^(n|v|b|volume|bugs)$",
        "distinct operands": r"uniq(ue)?op(era)?nd|vocabulary",
        "distinct operators": r"uniq(ue)?op",
        "tokens": r"operands|operators|totalop|token",
        "earlier fixes": r"bug|defect|fault|(?<!pre)(?<!suf)(?<!post)fix|^pre$|prerelease",
        "metric change": r"^(wchu|ldhh)",
        "churn": r"churn|added|deleted|removed|dellines|lineschanged|changedlines|^l[ad]$",
        "ownership": r"^own|ownership",
        "authors": r"author|developer|committer|contributor|^[adn]dev$|^m(in|aj)or(commit|line)",
        "staleness": r"since",
        "changes": r"commit|revision|changes|versions|entropy|^(comm|nuc|nr)$",
        "age": r"^(weighted|file)?age",
        "comment share": r"(percent|ratio).*comment|comment.*(density|ratio|percent)",
        "mixed lines": r"codeandcomment",
        "average lines": r"^avgline|^amc$|mlocavg",
        "comments": r"comment|^cloc$",
        "blank lines": r"blank",
        "complexity density": r"(cyc?lomatic|decision|complexity)density|normalizedcyc?lomatic",
        "design density": r"(design|essential|data)density|maintenanceseverity",
        "maintainability": r"maintainability|^mi$",
        "average complexity": r"(avg|average|mean)(cc|cyclomatic|essential|complexity)|(vg|complexity|cc)(avg|mean)",
        "peak complexity": r"max(cc|cyclomatic|complexity|nest)|(vg|complexity|cc)max|nesting|^nbd",
        "essential complexity": r"essential|^evg$",
        "design complexity": r"designcomplexity|^ivg$",
        "complexity": r"cyclomatic|complexity|mccabe|^(cc|ccn|mcc|vg|vgsum)$",
        "branches": r"branch|condition|decision|edgecount|nodecount",
        "parameters": r"parameter|^par(avg|max|sum)?$",
        "inheritance": r"inherit|^(ckoo)?dit$|^(mfa|ic|cbm)$|classbase",
        "children": r"^(ckoo)?noc$|children|classderived",
        "fan-in": r"fanin|afferent|countinput|^ca$",
        "fan-out": r"fanout|efferent|countoutput|callpairs|imports|^fout|^(ce|calls)$",
        "coupling": r"coupl|^(ckoo)?cbo$",
        "response": r"^(ckoo)?rfc$",
        "cohesion": r"^(cam|tcc|lcc)$",
        "lack of cohesion": r"lcom|lackofcohesion",
        "methods": r"method|function|^(ckoo)?wmc$|^(npm|nom|nomsum)$",
        "fields": r"attribute|field|variable|^(moa|nof|nofsum)$",
        "lines": r"lines|countline|stmt|statement|semicolon|^(total|executable|[a-z]|nc)?loc(?!al|k)|loc$|^size$",
    }.items()
}

OWN_METRICS = {
    "loc": "lines of code",
    "comment_lines": "lines of comments",
    "blank_lines": "blank lines",
    "cyclomatic_complexity": "branches",
    "max_complexity": "branches in one function",
    "halstead_volume": "amount of calculation",
    "halstead_difficulty": "density of calculation",
    "halstead_effort": "effort to follow",
    "recent_commits": "recent commits",
    "churn": "lines ever changed",
    "recent_churn": "lines changed recently",
    "earlier_fixes": "earlier fixes",
    "recent_fixes": "recent fixes",
    "ownership": "main author's share",
    "age_days": "age in days",
    "days_since_change": "days since a change",
}
ABBREVIATIONS = {
    **dict.fromkeys(("sloc", "nloc", "ncloc"), "lines of code"),
    **dict.fromkeys(("ccn", "vg"), "branches"),
    **dict.fromkeys(("lcom", "lcom3"), "lack of cohesion"),
    "wmc": "weighted methods",
    "npm": "public methods",
    "rfc": "methods reached",
    "cbo": "coupled classes",
    "ca": "dependent classes",
    "ce": "classes used",
    "dit": "depth of inheritance",
    "noc": "subclasses",
    "amc": "mean method size",
    "cam": "cohesion",
    "moa": "fields that are objects",
    "mi": "maintainability",
}


def letters_and_digits(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def spelling(name: str) -> str:
    """A name without its case and separators. Other signs stay: CK has both `lcom` and `lcom*`."""
    return re.sub(r"[\s_.-]", "", name.casefold())


def in_words(metric: str) -> str:
    """What a reader who does not know the tool can make of a metric's name."""
    name = letters_and_digits(metric)
    return f"{ABBREVIATIONS[name]} ({metric})" if name in ABBREVIATIONS else OWN_METRICS.get(metric, metric)


def meaning_of(metric: str) -> str | None:
    name = letters_and_digits(metric)
    return next((meaning for meaning, pattern in MEANINGS.items() if pattern.search(name)), None)


def size_column(metrics: Sequence[str]) -> int | None:
    """The column that counts lines of code."""
    names = ["" if "%" in metric else letters_and_digits(metric) for metric in metrics]
    return next((names.index(name) for name in SIZE_NAMES if name in names), None)
