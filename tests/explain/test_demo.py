from pathlib import Path


def test_the_demo_shows_both_examples_and_writes_a_report(cli):
    result = cli("demo")
    *lines, path = result.out.splitlines()
    assert result.status == 0
    assert Path(path) == Path("hitmiss-demo.html").resolve()
    assert "data:image/webp" in Path(path).read_text(encoding="utf-8")
    assert max(map(len, lines)) <= 80
    for finding in (
        "10 of 90 'Tiger' items were called 'Leopard'",
        "false 'ball' boxes look like each other",
        "come back when the image is brightened",
    ):
        assert finding in " ".join(result.out.split())


def test_the_demo_takes_the_shared_options(cli):
    result = cli("demo", "--json", "--threshold", 0.45, "--report", "out.html", "--require", "recall > 0.99")
    animals, balls = result.json["animals"], result.json["balls"]
    assert (result.status, animals["summary"]["n"], balls["threshold"]) == (1, 416, 0.45)
    assert {"check_false_alarms", "augment"} <= {x["action"] for x in balls["advice"]}
    assert {x["like_truth"] for x in balls["lookalikes"]} == {True, False}
    (dark,) = balls["coverage"]
    assert dark["train_share"] < dark["test_share"] / 2 < dark["error_share"] / 2
    assert [path.name for path in Path().iterdir()] == ["out.html"]


def test_the_demo_refuses_other_images(cli):
    assert cli("demo", "--images", ".").status == 2
