from odd_core.formats.scores import format_score


def test_a_score_reads_as_a_threshold_only_once_it_reaches_it():
    for step in range(1, 1001):
        threshold = step / 1000
        assert float(format_score(threshold)) == threshold
        assert float(format_score(threshold - 1e-15)) == (step - 1) / 1000


def test_a_score_has_three_decimals():
    assert [*map(format_score, (0, 0.4996, 1))] == ["0.000", "0.499", "1.000"]
