"""Tells the commits that fix a defect from the rest: by conventions, by words in many languages, and by the diff."""

import re
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

from sbfl_fed.defects.mining.diffs import Change, is_product
from sbfl_fed.errors import InputError
from sbfl_fed.project.roots import find_root
from sbfl_fed.project.settings import load_settings

SWEEP = 15  # a commit that edits more modules than this is a sweep, such as reformatting, and no fix
MAX_MESSAGE = 2_000  # characters that are read


class Claim(IntEnum):
    """How firmly a message says that its commit is a fix."""

    DENIED = -1  # it names another kind of change
    NONE = 0
    HINTED = 1  # "Prevent…", "Don't…"
    MENTIONED = 2  # in the body, or by the branch that was merged
    STATED = 3


# The weaker the claim, the smaller the diff must be. A commit that adds more lines of code than this builds something.
MOST_ADDED = {Claim.HINTED: 20, Claim.MENTIONED: 60, Claim.STATED: 400}


def pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives))


# All patterns are for text in lower case.
CONVENTIONAL = pattern(r"^\W*(\w+) ?(?:\(([^)]*)\))?!? ?[:\]：]")  # "fix(scope):", "BUG:" or "[bugfix]"
FIX_TYPE = pattern(r"fix(es|ed)?|bug|(bug|hot)fix|bf|regr")
OTHER_TYPE = pattern(
    r"feat(ure)?|enh|docs?|tests?|tst|style|sty|chore|ci|build|bld|refactor|ref|perf|maint|mnt|cln|deps?|rel(ease)?",
    r"typ(es|ing)?|lint|mypy",
)
FIX_EMOJI = pattern(r"🐛|🐞|🚑|🩹|:(bug|ambulance|adhesive_bandage):")
OTHER_EMOJI = pattern(r"✨|📝|🎨|♻|✅|🔖|✏|🚨|:(sparkles|memo|art|recycle|bookmark|pencil2?|rotating_light):")
FIX_VERB = pattern(
    r"(?<![a-z_.-])(fix(es|ed|ing)?|(bug|hot|quick)-?fix(es)?|repair(s|ed)?|unbreak)"
    r"(?![a-z_-]| (point|width|size|length))",
    r"^correct(s|ed)?\b|\bwork(s|ed)? ?around\b|^(re)?solve[sd]?\b.*(issue|problem|error|bug|#\d)",
    r"behoben|beheb|korrigier|korrektur|reparier|gefixt|\bfehler(haft\w*)?\b(?! ?meldung)",  # German
    r"\bcorrig|\bcorrij|\bcorrec(tif|ci[oó]n)|\bcorre[cç][aãoõ]|\bcorre(gi|gg|tt[oa]|zion)",  # Romance languages
    r"\barregl|\bsolucion[ao]|\bconsert|\br[ée]par[eéao]|\brisol[tv]|\bbogue|\bcorect",
    r"opgelost|gerepareerd|\bherstel|gecorrigeerd|\bverhelp|\bverholpen",  # Dutch
    r"\bfixa[rdt]?\b|\bfikse?[rt]?\b|\br[äa]tta[rdt]|\brett(et|else)|åtgärda|\bkorja[aut]",  # Nordic languages
    r"\bnapraw|\bpopraw(k|ion)|\boprav|\bispravk?|javít|düzelt|giderildi|διόρθωσ",  # Polish to Greek
    r"исправ|фикс(?!ир|ац)|почин[иеёк]|\bбаг|устран[еёи]|виправ|поправ",  # Russian, Ukrainian
    r"修复|修復|修正|解决|解決|不具合|バグ|버그|고침|(오류|에러|문제) ?(수정|해결)",  # Chinese, Japanese, Korean
    r"\bperbaik|memperbaik|sửa lỗi|แก้บั๊ก|إصلاح|رفع (باگ|خطا|مشکل)|תיקון",  # Indonesian to Hebrew
)
SYMPTOM = pattern(
    r"(?<![a-z])bugs?(?![a-z]| ?(track|report))",
    r"\b(crash(es|ed|ing)?|broken?|incorrect(ly)?|wrong(ly)?|deadlocks?|segfaults?|race condition|memory leak)\b",
    r"(?<!linear )(?<!logistic )\bregression (from|introduced|since|caused|when|where|in v?\d|in #)",
)
FEATURE = pattern(
    r"^\W*(fixed #\d+\W+)?(add(s|ed|ing)?|implement(s|ed)?|introduce[sd]?|support|new|refactor\w*|renam\w+|deprecat\w+"
    r"|clean\w*|simplif\w+|bump\w*|release|drop(s|ped)?|document\w*|optimi[sz]\w+|speed ?up|mov(e|es|ed))\b"
)
COSMETIC = pattern(
    r"\b(typos?|spelling|grammar|wording|lint(ing|er)?|flake8|pyflakes|pylint|pep ?8|ruff|isort|mypy|pyright"
    r"|type[ -](hint|annotation|check)\w*|pre-commit|cod(e|ing) ?style|tippfehler|coquille)\b|опечат|错别字",
    r"\bfix\w*:? (up |the |some |an? |more |failing |broken |flaky |unit )*(tests?|ci|build|comments?|formatting|style"
    r"|merge|docs?|documentation|docstrings?|indent(ation)?|whitespace|typing|types|coverage|readme|changelog)"
    r" *($|[.,(#]|and\b|for\b|on\b|in\b|failure)",
    r"^(docs?|tests?|style|typing|doc ?strings?|whitespace) fix",
)
FAILURE = pattern(r"crash|\b\w+error\b|exception")  # a typo that raises is a defect
PRECAUTION = pattern(
    r"^([\w./`-]+: )?(prevent|avoid|ensure|make sure|don'?t|do not|never|handle|guard|catch|restore|respect|preserve"
    r"|ignore|escape|only)(s|d|ed)?\b",
    r"\b(properly|correctly|should(n't)?|no longer|missing)\b",
)
CLOSES_REPORT = pattern(r"\bfix(e[sd])?:?\s+(issue )?(#\d|gh-\d|https?://|[a-z]+-\d)")
LISTED_COMMIT = re.compile(r"^(?:[ \t]*[*•-] +|    |(?=fix|bug))(.+)", re.MULTILINE)  # in a squashed commit's body
FIX_BRANCH = pattern(r"^merge .*[/'\s](bug|hot)?(fix|bug)(es)?[/_-]")
PLAIN_ENGLISH = pattern(
    r"\b(the|to|for|of|and|with|from|when|on|in|is|not|if|as|by|more|some|now|all|new|up)\b",
    r"\b(add|remov|updat|use|make|mov|renam|refactor|clean|improv|chang|support|allow|implement|bump|release|version"
    r"|test|doc|typo|simplif|revert|handle|set|drop|replace|format|cosmetic|tweak|fix|feat|chore)",
)
FEWEST_FIXES = 0.04  # of the commits; a project that seems to have fewer has fixes that go unrecognised
MOST_UNREAD = 0.4  # of the messages
UNRECOGNISED = (
    "Too few commits are recognised as fixes to state a probability. "
    "If this project marks them in its own way, set fix_pattern under [tool.fedrak] in pyproject.toml."
)


def fix_pattern_for(folder: Path) -> re.Pattern[str] | None:
    """The project's own `fix_pattern` setting, which replaces the words and conventions here."""
    root = find_root(folder)
    setting = load_settings(root).fix_pattern
    try:
        return None if setting is None else re.compile(setting, re.MULTILINE)
    except re.error as error:
        raise InputError(
            f"{root / 'pyproject.toml'}, [tool.fedrak] fix_pattern: {setting!r} is not a regular expression "
            f"({error}). Correct it."
        ) from error


def is_fix(message: str, merge_message: str, changes: Sequence[Change], own: re.Pattern[str] | None = None) -> bool:
    """Whether a commit fixed a defect in product code. One that changes only comments and docstrings never did."""
    edited = [change for change in changes if change.function_fields and is_product(change.path)]
    if not 0 < len(edited) <= SWEEP:
        return False
    if own:
        return bool(own.search(message) or own.search(merge_message))
    claim = claim_of(message)
    if any(change.status == "A" and not change.path.endswith(".py") for change in changes):
        claim = Claim.STATED  # by a changelog entry such as 123.bugfix.rst
    elif claim in (Claim.NONE, Claim.HINTED) and merges_fix(merge_message):
        claim = Claim.MENTIONED
    return claim in MOST_ADDED and sum(edit.added_logic for c in edited for edit in c.functions) <= MOST_ADDED[claim]


def describes_fix(message: str, own: re.Pattern[str] | None = None) -> bool:
    """Whether a message alone calls its commit a fix."""
    return bool(own.search(message)) if own else claim_of(message) >= Claim.MENTIONED


def claim_of(message: str) -> Claim:
    subject, _, body = message[:MAX_MESSAGE].strip().lower().partition("\n")
    claim = claim_of_subject(subject)
    if claim in (Claim.STATED, Claim.DENIED):
        return claim
    lists_fix = any(claim_of_subject(line) is Claim.STATED for line in LISTED_COMMIT.findall(body))
    return Claim.MENTIONED if lists_fix or CLOSES_REPORT.search(body) else claim


def claim_of_subject(subject: str) -> Claim:
    if COSMETIC.search(subject) and not FAILURE.search(subject):
        return Claim.DENIED
    if convention := CONVENTIONAL.match(subject):
        kind, scope = convention.groups("")
        if OTHER_TYPE.fullmatch(kind):
            return Claim.DENIED
        if FIX_TYPE.fullmatch(kind):
            return Claim.DENIED if OTHER_TYPE.fullmatch(scope) else Claim.STATED
    if FIX_EMOJI.search(subject):
        return Claim.STATED
    if OTHER_EMOJI.search(subject):
        return Claim.DENIED
    if feature := FEATURE.match(subject):
        # "Add a check to fix a crash" is a fix, but "Add IPv6, fixes #72" only closes a request.
        rest = CLOSES_REPORT.sub("", subject[feature.end() :])
        if FIX_VERB.search(rest):
            return Claim.MENTIONED
        return Claim.HINTED if rest.startswith(" missing") else Claim.DENIED
    if FIX_VERB.search(subject) or SYMPTOM.search(subject):
        return Claim.STATED
    return Claim.HINTED if PRECAUTION.search(subject) else Claim.NONE


def merges_fix(merge_message: str) -> bool:
    """Whether the merged branch is named as a fix, or the pull request's title, which follows the subject, is."""
    subject, _, title = merge_message.strip().lower().partition("\n")
    return bool(FIX_BRANCH.match(subject)) or claim_of_subject(title.strip().partition("\n")[0]) is Claim.STATED


def fixes_are_recognised(messages: Sequence[str], fixes: Sequence[bool], *, has_own_pattern: bool) -> bool:
    """Whether the rate of fixes among these commits can be believed.

    It cannot if hardly any is a fix, or if that is so of the many whose words are unknown here: those may be in
    another language, or hold nothing but a ticket's number.
    """
    if sum(fixes) < max(2, FEWEST_FIXES * len(fixes)):
        return False
    is_english = (PLAIN_ENGLISH.search(message[:MAX_MESSAGE].lower()) for message in messages)
    unread = [fixed for fixed, english in zip(fixes, is_english, strict=True) if not english]
    return has_own_pattern or len(unread) <= MOST_UNREAD * len(fixes) or sum(unread) >= FEWEST_FIXES * len(unread)
