"""irrun.Generator, the chat, and the examples of generation."""

import importlib.util
import io
import json
import sys
from collections import Counter
from itertools import takewhile

import irrun
import irrun.chat
import numpy as np
import pytest
import scipy.io.wavfile
import tiny
import tiny_language
from irrun._generation.sampling import Sampler
from irrun._generation.words import Words
from program import ROOT, blocks
from test_docs import compile_c, output_of
from tiny_language import CONTEXT, END, PIECES, TABLE, greedy

PROMPT = [3, 7, 4, 20, 11]


@pytest.fixture
def folder(tmp_path):
    return tiny_language.write(tmp_path)


@pytest.fixture
def model(folder):
    return irrun.Generator(folder, threads=2)


@pytest.fixture
def fed(monkeypatch):
    """How many tokens each run gets."""
    counts, run = [], irrun.Request.__call__

    def counted(request, *inputs):
        counts.append(inputs[0].shape[1])
        return run(request, *inputs)

    monkeypatch.setattr(irrun.Request, "__call__", counted)
    return counts


def ids_of(text):
    return [PIECES.index(letter.replace(" ", "Ġ")) for letter in text]


def until_the_end(ids):
    return list(takewhile(END.__ne__, ids))


def test_greedy_tokens_and_their_end(model):
    expected = greedy(PROMPT, 80)
    assert list(model.tokens(np.array(PROMPT), 80, stop=())) == expected
    assert list(model.tokens(PROMPT, 80)) == until_the_end(expected) != expected
    assert list(model.tokens(PROMPT, 80, stop=expected[3])) == expected[: expected.index(expected[3])]
    assert list(model.tokens(PROMPT, 0)) == []


def test_only_what_is_new_is_run(model, fed):
    prompt = (PROMPT * 50)[:230]
    reply = list(model.tokens(prompt, 3, stop=()))
    assert reply == greedy(prompt, 3)
    for turn in ([*prompt, *reply, 5, 6], [*prompt[:100], 8], prompt[:50]):
        assert list(model.tokens(turn, 1, stop=())) == greedy(turn, 1)
    assert fed == [128, 102, 1, 1, 3, 1, 1]


def test_a_recurrent_state_is_reused_only_whole(tmp_path, fed):
    model = irrun.Generator(tiny_language.write(tmp_path, recurrent=True))
    for turn in (PROMPT, [*PROMPT, 5, 6], [*PROMPT, 8]):
        assert list(model.tokens(turn, 1, stop=())) == greedy(turn, 1)
    assert fed[1:] == [5, 2, 6]


def test_texts_can_take_turns(model):
    prompts = PROMPT, [*PROMPT[:3], 2]
    pairs = zip(*(model.tokens(prompt, 9, stop=()) for prompt in prompts), strict=True)
    assert [list(each) for each in zip(*pairs, strict=True)] == [greedy(prompt, 9) for prompt in prompts]


def test_an_interrupt_after_a_run_spoils_nothing(model, monkeypatch):
    run = irrun.Request.__call__

    def interrupted(*arguments):
        run(*arguments)
        raise KeyboardInterrupt

    next(model.tokens(PROMPT, 1))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(irrun.Request, "__call__", interrupted)
        next(model.tokens([*PROMPT, 2, 2, 2], 1))
    assert list(model.tokens([*PROMPT, 6], 9, stop=())) == greedy([*PROMPT, 6], 9)


def test_an_encoder_reads_the_prompt(tmp_path):
    model = irrun.Generator(tiny_language.write(tmp_path, has_encoder=True))
    for prompt in (PROMPT, [4, 5], PROMPT):
        assert list(model.tokens(prompt, 9, stop=())) == greedy([0], 9, TABLE[prompt].sum(0))


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({"temperature": 1}, [0.1, 0.4, 0.2, 0.3]),
        ({"temperature": 0.5}, np.array([1, 16, 4, 9]) / 30),
        ({"top_k": 2}, [0, 4 / 7, 0, 3 / 7]),
        ({"top_p": 0.75}, [0, 4 / 9, 2 / 9, 3 / 9]),
        ({"top_k": 3, "top_p": 0.75}, [0, 4 / 7, 0, 3 / 7]),
        ({"top_k": 9, "temperature": 0}, [0, 1, 0, 0]),
    ],
)
def test_shares_of_samples(options, shares):
    sample, logits = Sampler(seed=1, **options), np.log(np.float32([1, 4, 2, 3]))
    counts = Counter(sample(logits) for _ in range(2000))
    assert [counts[token] / 2000 for token in range(4)] == pytest.approx(shares, rel=0.2)


def test_a_seed_repeats_a_text(model):
    first, again, other = (list(model.tokens(PROMPT, 30, (), temperature=9, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("ids", "options", "message"),
    [
        ([], {}, "empty"),
        ([3, 32], {}, "token 32 is outside the vocabulary of 32"),
        ([-1], {}, "token -1"),
        ("abc", {}, "token ids"),
        ([[3]], {}, "flat"),
        ([3], {"temperature": -1}, "temperature"),
        ([3], {"top_p": 0}, "top_p"),
        ([3], {"top_k": 0.5}, "top_k"),
    ],
)
def test_bad_arguments_fail_at_the_call(model, ids, options, message):
    with pytest.raises(irrun.ArgumentError, match=message):
        model.tokens(ids, 1, **options)


def test_the_context_is_a_limit(model):
    with pytest.raises(irrun.LimitError, match="301 tokens, more than the model's context of 300"):
        model.tokens([3] * (CONTEXT + 1), 1)
    tokens = model.tokens([3] * CONTEXT, 2, stop=())
    assert [next(tokens)] == greedy([3] * CONTEXT, 1)
    with pytest.raises(irrun.LimitError, match="context"):
        next(tokens)


def test_folders_that_are_no_language_models(tmp_path):
    with pytest.raises(irrun.FileError, match="is no folder with openvino_model"):
        irrun.Generator(tmp_path)
    graph = tiny.Graph()
    graph.save(tmp_path / "openvino_model.xml", tiny.times(graph, "y", graph.input("input_ids", (1, 2)), 2))
    with pytest.raises(irrun.UnsupportedError, match="with-past"):
        irrun.Generator(tmp_path)
    (tmp_path / "config.json").write_text("{")
    with pytest.raises(irrun.FileError, match=r"config\.json: is not JSON"):
        irrun.Generator(tmp_path)


def test_text(model, folder):
    assert model.encode("a b c") == ids_of("a b c")
    assert "".join(model.text("a b c", 20, ())) == model.decode(greedy(ids_of("a b c"), 20))
    assert list(Words(folder).stream([2, 30, 31, 0, 29, 3, 30], [5])) == ["a", "é", " ", "b", "\ufffd"]


def reply_to(*turns):
    ids = [0]
    for role, text in turns:
        ids += [*ids_of(f"{role}:"), *text, END]
    return until_the_end(greedy([*ids, *ids_of("a:")], 4))


def test_the_chat(model, folder, monkeypatch, capsys):
    opening = ("s", ids_of("be")), ("u", ids_of("hi"))
    first = model.decode(reply_to(*opening))
    second = model.decode(reply_to(*opening, ("a", model.encode(first)), ("u", ids_of("so"))))
    monkeypatch.setattr(sys, "argv", ["chat", str(folder), "--system", "be", "--tokens", "4"])
    monkeypatch.setattr(sys, "stdin", io.StringIO("hi\n\nso\n/new\nhi\n"))
    irrun.chat.main()
    assert capsys.readouterr().out.splitlines() == [first, second, first]
    (folder / "tokenizer_config.json").unlink()
    with pytest.raises(SystemExit, match="no chat template"):
        irrun.chat.main()


def test_a_template_can_refuse(model, folder):
    (folder / "chat_template.jinja").write_text(
        "{% generation %}{{ raise_exception('no') }}{% endgeneration %}"
    )
    with pytest.raises(irrun.ArgumentError, match="refuses these messages: no"):
        model.chat([{"role": "user", "content": "hi"}], 1)


def test_the_manual(folder, monkeypatch, capsys):
    (folder / "smollm2").symlink_to(folder)
    monkeypatch.chdir(folder)
    names = {}
    exec("".join(blocks("docs/generation.md", "python")), names)
    assert names["ids"] == until_the_end(greedy([3, 14, 15], 20))
    assert names["keys"].shape[2] == 2
    assert capsys.readouterr().out


def test_the_c_example(folder):
    program = compile_c(ROOT / "examples/generate.c", folder / "generate")
    lines = output_of(program, folder / "openvino_model.xml", "9", *map(str, PROMPT)).split()
    assert list(map(int, lines)) == greedy(PROMPT, 9)


def test_the_whisper_example(tmp_path, capsys):
    spec = importlib.util.spec_from_file_location("transcribe", ROOT / "examples/transcribe.py")
    spec.loader.exec_module(example := importlib.util.module_from_spec(spec))
    tone = np.sin(np.arange(44100) * 2 * np.pi * 1000 / 44100) * 16384
    scipy.io.wavfile.write(wav := tmp_path / "tone.wav", 44100, np.int16([tone, tone]).T)
    sound = example.read_sound(wav)
    assert (len(sound), sound.std()) == (16000, pytest.approx(0.5**1.5, rel=0.01))
    assert example.features(sound, 80)[0, :, 50].argmax() == 26  # 15 of 45.2 mels

    graph = tiny_language.Graph()
    tiny_language.write(tmp_path, has_encoder=True)
    silence = graph.op(
        "MatMul", graph.input("input_features", (1, 80, 3000)), np.zeros((3000, 16), np.float32)
    )
    graph.save(tmp_path / "openvino_encoder_model.xml", silence)
    settings = {"decoder_start_token_id": 0, "no_timestamps_token_id": 3, "eos_token_id": 31, "max_length": 6}
    settings |= {"suppress_tokens": [], "begin_suppress_tokens": []}
    (tmp_path / "generation_config.json").write_text(json.dumps(settings))
    (tmp_path / "preprocessor_config.json").write_text('{"feature_size": 80}')
    example.main(tmp_path, wav)
    assert (
        capsys.readouterr().out.strip()
        == Words(tmp_path).decode(takewhile((31).__ne__, greedy([0, 3], 4)))
        != ""
    )
