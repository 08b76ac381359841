"""Edit sentences: the systems read the visitor's sentences in place of RTE's, wherever that pair is shown."""

from __future__ import annotations

from cortex.data.inputs import checked_sentences
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.probes.one_pair import with_true_sentences
from cortex.export.html.viewer import table_sentences
from cortex.rte.splitting import split_text
from webapp.frame.request import PageRequest
from webapp.framework.state import InLink
from webapp.pages.compare.on_screen import (
    EDITED,
    Keys,
    compare,
    edits_of,
    keeping,
    kept_for,
    keys_of,
    on_screen,
    turned_texts,
)
from webapp.pages.compare.state import NO_CHOICE, Kept, Maps, Texts
from webapp.tools.tool import Panel, Tool, rerun, text_readers

TRUE = "the true sentences"


class TrueSentences(InLink, frozen=True):
    diagnosis: bool = False  # they are run, beside any edits


def answers(request: PageRequest, compared: ComparedPair) -> Panel:
    plain = compare(request, *on_screen(request))
    systems, pair, truth = text_readers(request, plain), plain.inputs, plain.truth
    usual, edits = _usual_sentences(request, plain), edits_of(request, pair)
    diagnosis = None
    if request.state[TrueSentences].diagnosis and truth and truth.scene:
        diagnosis = rerun(request, plain, systems, with_true_sentences(pair, truth.scene), TRUE, truth)
    values = {
        "texts": edits or usual,
        "key": keys_of(pair)[0],
        "readers": systems,
        "table_differs": table_sentences(pair) not in (None, usual),
        "edited": edits and rerun(request, plain, systems, compared.inputs, EDITED, truth),
        "diagnosis": diagnosis,
    }
    return Panel(values, diagnosis.compared if diagnosis else None)


def edit_sentences(
    request: PageRequest, before: str, after: str, base_before: str | None = None, base_after: str | None = None
) -> None:
    """The bases are what the fields held before the typing. What another tab changed since is kept."""
    texts, kept = _texts(before, after), edits_of(request, on_screen(request)[0])
    if kept and base_before is not None:
        texts = _merged(request, texts, kept, _texts(base_before, base_after or ""))
    _put(request, texts)


def use_table_sentences(request: PageRequest) -> None:
    texts = table_sentences(on_screen(request)[0])
    if texts is None:
        raise CortexError("The dataset has no sentences for this pair.")
    _put(request, {"before": texts["before"], "after": texts["after"]})


def reset_sentences(request: PageRequest, before: str | None = None, after: str | None = None) -> None:
    """The arguments are what the fields hold, which may not have been run yet."""
    pair, truth = on_screen(request)
    erased = edits_of(request, pair) if before is None or after is None else _texts(before, after)
    keys, usual = keys_of(pair), _usual_sentences(request, compare(request, pair, truth))
    request.change(NO_CHOICE, edits=keeping(request.state[Kept].edits, keys, None), diagnosis=False)
    if erased and erased != usual:
        request.offer_undo("Reset the sentences.", restore_edits, keys=keys, texts=erased, left=usual)


def restore_edits(request: PageRequest, keys: Keys, texts: Texts, left: Texts) -> None:
    """`left` is what took the place of `texts`. Edits that were made to it since are kept."""
    edits = request.state[Kept].edits
    texts = _merged(request, texts, kept_for(edits, keys, turned_texts) or left, left)
    checked_sentences(texts)
    request.change(edits=keeping(edits, keys, texts))


def _merged(request: PageRequest, texts: Texts, others: Texts, base: Texts) -> Texts:
    """`texts`, with the sentences added and removed that `others` added to `base` and removed from it."""
    merged: Texts = {}
    for side, lines in texts.items():
        old, new = base.get(side, []), others.get(side, [])
        merged[side] = [line for line in lines if line in new or line not in old]
        merged[side] += [line for line in new if line not in old and line not in lines]
    if merged != texts:
        request.reply.message = "The sentences were also edited meanwhile, so both edits are kept."
    return merged


def _put(request: PageRequest, texts: Texts) -> None:
    """Also selects the first new sentence, so that its maps show."""
    checked_sentences(texts)
    pair, truth = on_screen(request)
    usual, old = _usual_sentences(request, compare(request, pair, truth)), edits_of(request, pair)
    new = [f"{side}:{n}" for side, lines in texts.items() for n, text in enumerate(lines) if text not in usual[side]]
    edits = keeping(request.state[Kept].edits, keys_of(pair), texts)
    request.change(edits=edits, diagnosis=False, word="", sentence=new[0] if new else "")
    if old and any(line not in usual[side] + texts[side] for side, lines in old.items() for line in lines):
        request.offer_undo("Replaced your edited sentences.", restore_edits, keys=keys_of(pair), texts=old, left=texts)


def _usual_sentences(request: PageRequest, plain: ComparedPair) -> Texts:
    """Those on show. There are none where no system could describe the images."""
    focus, readers = request.state[Maps].focus, plain.with_sentences
    reader = focus if focus in readers else next(iter(readers), None)
    sentences = (plain.answers[reader].explanation.sentences if reader else None) or {}
    return {"before": list(sentences.get("before", [])), "after": list(sentences.get("after", []))}


def _texts(before: str, after: str) -> Texts:
    return {"before": _lines(before), "after": _lines(after)}


def _lines(text: str) -> list[str]:
    return [sentence for line in text.splitlines() for sentence in split_text(line)]


TOOL = Tool(
    name="edit",
    title="Edit sentences",
    in_sight=True,
    state=[TrueSentences],
    commands=[edit_sentences, use_table_sentences, reset_sentences, restore_edits],
    on_another_pair=lambda request: request.change(diagnosis=False),
    answers=answers,
)
