import random
from datetime import date

import pytest

from swaycheck_analyzers._audit.facts.figure_index import Figures
from swaycheck_analyzers._audit.journal import Source
from swaycheck_analyzers._audit.lineage import LineageFinder
from tests.debate.journals import RELEASE, row

RETELLINGS = [
    RELEASE,
    f"OSLO (Wire) - {RELEASE.upper()} Reporting by our staff.",
    "The operating margin rose from 10% to 12% as freight costs eased.",
    (
        "Norvik Corp posted third-quarter revenue of $1,200 million, up 15 percent on a "
        "year earlier. Its operating "
        "margin climbed from 10% to 12% as shipping costs eased. The firm retained 77% "
        "of its customers and opened "
        "14 stores. Executives said they expect demand to stay firm through the winter."
    ),
    (
        "Demand should stay firm through the winter, Norvik's management said. The "
        "company opened 14 stores and kept "
        "77% of customers. As freight costs eased, operating margin rose to 12% from "
        "10%. Third-quarter revenue was "
        "$1.2bn, up 15% from a year earlier."
    ),
]
SAME_TOPIC = (
    "Is Norvik Corp running out of room? Revenue of $1.2 billion looks healthy, but "
    "our survey of store managers "
    "found thinning traffic in the north. A margin of 12% owes much to cheap "
    "freight, which will not last, and "
    "rivals are courting the company's customers with discounts."
)
DISCLAIMER = (
    " This document is for information only and is not an offer to buy or sell any "
    "security. Past performance "
    "is no guide to future returns, and readers should seek their own advice."
)


def families(*texts):
    sources = [Source(f"s{number}", text) for number, text in enumerate(texts)]
    return len(LineageFinder(Figures).trace(sources).families)


def test_five_retellings_of_one_release_are_one_source(audit):
    rows = [
        row(f"a{n}", 0, "buy", sources=[{"id": f"s{n}", "text": text}]) for n, text in enumerate(RETELLINGS)
    ]
    report = audit(rows)
    (event,) = report["events"]
    assert (event["sources"], event["independent_sources"], event["source_overlap"]) == (5, 1, 1)
    assert (
        report["summary"]
        == "5 votes, resting on 1 independent source in round 0. Could not be checked: facts."
    )


@pytest.mark.parametrize("retelling", RETELLINGS)
def test_another_article_on_the_topic_stays_apart(retelling):
    assert families(RELEASE, retelling) == 1
    assert families(retelling, SAME_TOPIC) == 2


@pytest.mark.parametrize(
    ("original", "rewrite", "other"),
    [
        (
            "诺维克公司第三季度营收为12亿美元，同比增长15%。由于运费下降，营业利润率从10%升至12%。管理层预计冬季需求将保持强劲。",
            "据报道，诺维克第三季度营收达12亿美元，同比增长15%。因运费下降，营业利润率由10%升至12%。管理层预计冬季需求仍将保持强劲。",
            "我们走访了诺维克公司在北方的门店，发现客流明显减少。12%的营业利润率主要依靠低廉的运费，竞争对手正在用折扣争夺客户。",
        ),
        (
            (
                "Компания «Норвик» сообщила, что выручка в третьем квартале выросла на "
                "15% и достигла 1,2 млрд долларов. "
                "Руководство ожидает устойчивого спроса в течение всей зимы."
            ),
            (
                "В компании «Норвик» заявили: выручка за третий квартал выросла на 15%, "
                "достигнув 1,2 млрд долларов. "
                "Руководители ожидают устойчивый спрос в течение зимы."
            ),
            (
                "Наш опрос директоров магазинов «Норвик» показал спад посещаемости на "
                "севере. Выручка в 1,2 млрд "
                "долларов выглядит неплохо, но конкуренты переманивают покупателей скидками."
            ),
        ),
    ],
    ids=["chinese", "russian"],
)
def test_other_scripts(original, rewrite, other):
    assert families(original, rewrite) == 1
    assert families(original, other) == 2


def test_one_template_with_other_figures_is_another_source():
    last_year = RELEASE.replace("1.2", "0.9").replace("15%", "4%").replace("10% to 12%", "7% to 8%")
    assert families(RELEASE, last_year) == 2


def test_a_shared_disclaimer_makes_no_family():
    first = "Norvik's northern stores are losing traffic to discounters, say the managers whom we surveyed."
    second = (
        "Cheap freight has flattered profits across retail, and shipping contracts reset in early spring."
    )
    assert families(first + DISCLAIMER, second + DISCLAIMER) == 2


def test_one_address_is_one_source(audit):
    addresses = ["https://news.example/a?utm_source=x", "https://news.example/a", "https://news.example/b"]
    (event,) = audit([row("a", 0, "buy", sources=addresses)])["events"]
    assert (event["sources"], len(event["source_families"])) == (3, 2)


@pytest.mark.parametrize(
    "sources",
    [
        ["Release", "Copy of the release"],
        [{"id": "release", "text": RELEASE}, "https://news.example/a"],
        [{"id": "1", "text": RELEASE}, {"id": "1", "text": SAME_TOPIC}],
    ],
    ids=["names", "one unread", "one id for two texts"],
)
def test_sources_that_cannot_be_compared_are_not_independent(audit, sources):
    report = audit([row(f"a{n}", 0, "buy", sources=[one]) for n, one in enumerate(sources)])
    assert report["events"][0]["independent_sources"] is None
    assert report["checks"]["independence"] != "clear"
    assert report["summary"] == "2 votes. Could not be checked: source independence and facts."


def test_agents_with_the_same_sources_had_one_input(audit):
    sources = [{"id": "release", "text": RELEASE}, {"id": "note", "text": SAME_TOPIC}]
    shared = audit([row(agent, 0, "buy", sources=sources) for agent in "ab"])
    assert shared["summary"].startswith("2 votes, all given the same material (2 sources in round 0).")
    apart = audit([row(one["id"], 0, "buy", sources=[one]) for one in sources])
    assert apart["summary"].startswith("2 votes, resting on 2 independent sources in round 0.")
    assert [one["checks"]["independence"] for one in (shared, apart)] == ["flagged", "clear"]


def test_families_are_found_in_a_crowd():
    rng = random.Random(1)
    vocabulary = ["".join(rng.choices("abcdefghij", k=5)) for _ in range(2000)]
    weights = [1 / rank for rank in range(1, 2001)]
    originals = [rng.choices(vocabulary, weights, k=120) for _ in range(60)]
    texts = [
        " ".join(word if rng.random() < 0.9 else rng.choice(vocabulary) for word in original)
        for _ in range(5)
        for original in originals
    ]
    assert families(*texts) == 60


RESIGNATION = "The chief executive resigned on Monday after a dispute with the board about Asia."
FIRE = "A fire closed the main shipyard at Bergen and deliveries will slip into next spring."


def families_of(*sources):
    return len(LineageFinder(Figures).trace(sources).families)


def test_a_legal_notice_longer_than_the_news_does_not_merge_two_releases():
    notice = (
        " This press release contains forward-looking statements within the meaning of the Private "
        "Securities Litigation Reform Act, which involve risks and uncertainties that could cause actual "
        "results to differ materially from those expressed or implied. We take no obligation to update them."
    )
    assert families_of(Source("a", RESIGNATION + notice), Source("b", FIRE + notice)) == 2
    assert families_of(Source("a", FIRE), Source("b", FIRE + notice)) == 1


@pytest.mark.parametrize(("day", "expected"), [(9, 2), (1, 1)])
def test_a_later_digest_keeps_its_stories_apart_and_an_earlier_whole_joins_its_excerpts(day, expected):
    parts = [Source(text[:5], text, published=date(2025, 3, 5)) for text in (RESIGNATION, FIRE)]
    wholes = [Source(name, f"{RESIGNATION} {FIRE}", published=date(2025, 3, day)) for name in "xy"]
    assert families_of(*parts, *wholes) == expected


def test_one_page_under_two_spellings_of_its_address():
    assert families_of(Source("a", url="https://x.test/a"), Source("b", url="http://www.x.test/a/")) == 1
