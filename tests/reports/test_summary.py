import html
import pickle


def line_of(result, start):
    return next(line for line in result.summary().splitlines() if line.startswith(start))


def test_figures_stand_under_their_headings(classical):
    heading = line_of(classical, "Frontier:")
    for name in ("log_x1", "sigma_u"):
        line = line_of(classical, name)
        for title, figures in (("Estimate", classical.params), ("Error", classical.std_errors)):
            assert line[: heading.index(title) + len(title)].endswith(f" {figures[name]:.5f}")
    assert line_of(classical, "log_x1").endswith("<2e-16 ***")
    assert classical.summary().isascii()


def test_boundaries_and_fixed_values_are_marked(boundary, dependent):
    assert line_of(boundary, "sigma_u").split() == ["sigma_u", "0.00000", "(boundary)"]
    assert line_of(boundary, "lambda").endswith(" 0.00000")
    assert line_of(dependent, "theta").split() == ["theta", "0.50000", "(fixed)"]
    assert line_of(dependent, "Kendall's tau").endswith(" 0.33333")  # 2 arcsin(0.5) / pi


def test_html_escapes_names_and_survives_pickling(awkward, awkward_name):
    markup = pickle.loads(pickle.dumps(awkward.summary()))._repr_html_()
    assert "<c>" not in markup
    assert markup.count(html.escape(awkward_name)) == 2  # the formula and the term
