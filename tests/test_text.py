import pickle
import subprocess
import sys

import pytest
from sklearn.base import clone

from helpers import data
from helpers.text import load_stop_words, passages, tokenize, word_counter

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I got a B, in 2 days!", ["i", "got", "a", "b", "in", "2", "days"]),
        ("Don’t say 'don't'", ["don't", "say", "don't"]),
        ("well-made", ["well", "made"]),
        ("Caf\u00e9 cafe\u0301", ["café", "café"]),
        ("ＡＢＣ ﬁlm", ["abc", "film"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("我喜欢学习。", ["我", "喜欢", "学习"]),
        ("学习Python语言", ["学习", "python", "语言"]),
        ("", []),
        (" ... \n", []),
    ],
)
def test_tokenize(text, words):
    assert tokenize(text) == words


def test_word_counter_keeps_short_words_and_empty_rows():
    counter = word_counter()
    counts = counter.fit_transform(["A b a", "", "好"])
    assert list(counter.get_feature_names_out()) == ["a", "b", "好"]
    assert counts.toarray().tolist() == [[2, 1, 0], [0, 0, 0], [0, 0, 1]]


def test_options_survive_cloning_and_pickling():
    counter = word_counter(ngram_range=(2, 2), stop_words=data.stop_words())
    copy = pickle.loads(pickle.dumps(clone(counter)))
    assert list(copy.fit(["It isn't a Good film"]).vocabulary_) == ["good film"]


def test_empty_vocabulary_error_names_stop_words():
    with pytest.raises(ValueError, match=r"empty vocabulary.*stop words"):
        word_counter(stop_words=data.stop_words()).fit(["the", "of it"])


def test_jieba_is_loaded_only_for_chinese_and_logs_nothing():
    script = """
import sys
from helpers.text import passages, tokenize
tokenize("plain English")
print("jieba" in sys.modules)
tokenize("\\u4e2d\\u6587")
print("jieba" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout.split(), result.stderr) == (["False", "True"], "")


@pytest.mark.parametrize(
    "word_count, passage_count", [(0, 1), (449, 1), (451, 2), (3001, 10)]
)
def test_passages_have_equal_lengths_and_preserve_text(word_count, passage_count):
    text = " ".join(map(str, range(word_count)))
    parts = passages(text)
    lengths = [len(part.split()) for part in parts]
    assert (" ".join(parts), len(parts)) == (text, passage_count)
    assert max(lengths) - min(lengths) <= 1


@pytest.mark.parametrize("function", [tokenize, passages])
@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("Japanese", "私は毎日学校へ行きます。"),
        ("Japanese", "ｺﾝﾋﾟｭｰﾀｰ"),
        ("Thai", "ฉันชอบกินข้าวผัด"),
        ("Thai", 20 * "a long English review " + "วันนี้อากาศดีมากเลยครับ"),
        ("Lao", "ຂ້ອຍມັກກິນເຂົ້າ"),
        ("Khmer", "ខ្ញុំចូលចិត្តអានសៀវភៅ"),
        ("Myanmar", "ကျွန်တော်စာအုပ်ဖတ်တယ်"),
        ("Tibetan", "ང་བོད་སྐད་སློབ་ཀྱི་ཡོད།"),
        ("Javanese", "ꦲꦏꦸꦩꦔꦤ꧀ꦱꦼꦒ"),
    ],
)
def test_unsegmented_script_is_named_in_a_warning(function, script, text):
    with pytest.warns(UserWarning, match=f"in {script} script"):
        function(text)


@pytest.mark.parametrize(
    ("text", "token"),
    [
        ("We ordered ラーメン and tea", "ラーメン"),
        ("The waiter said สวัสดี to us", "สวัสดี"),
        ("我们の故事", "故事"),
        ("我最喜欢的动画片是ドラえもん，小时候每天都看", "喜欢"),
        ("(ツ)", "ツ"),
        ("나는 학교에 간다", "학교에"),
    ],
)
def test_loanword_in_unsegmented_script_does_not_warn(text, token):
    assert token in tokenize(text)


def test_one_japanese_document_leaves_an_english_corpus_usable():
    counter = word_counter(min_df=2)
    with pytest.warns(UserWarning, match="Japanese"):
        counts = counter.fit_transform(["good tea", "good rice", "とてもおいしいです"])
    assert counts.toarray().tolist() == [[1], [1], [0]]


def test_word_counter_accepts_another_tokenizer():
    counter = word_counter(tokenizer=str.split).fit(["寿司 を 食べる"])
    assert set(counter.vocabulary_) == {"寿司", "を", "食べる"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我们都有一个自己的问题，但是这些不是经济。", {"问题", "经济"}),
        ("我們都有一個自己的問題，但是這些不是經濟。", {"問題", "經濟"}),
        ("It isn't the economy", {"economy"}),
    ],
)
def test_default_stop_words_cover_english_and_chinese(text, expected):
    counter = word_counter(stop_words=load_stop_words()).fit([text])
    assert set(counter.vocabulary_) == expected
