"""Figures, and a real Jupyter kernel."""

import signal
from pathlib import Path

import nbclient
import nbformat
import pqshake
import pytest
from conftest import CHECKOUT, FEW, NO_CPU


class Client(nbclient.NotebookClient):
    """It keeps every state of an output that is redrawn."""

    drawn: list[str]

    def process_message(self, message, cell, index):
        self.drawn.append(message["content"].get("data", {}).get("text/html", ""))
        return super().process_message(message, cell, index)


def execute(notebook, kind=Client):
    client = kind(notebook, timeout=600, resources={"metadata": {"path": "."}})
    client.drawn = []
    client.execute()
    return client.drawn


def test_the_example_goes_from_plan_to_plot():
    notebook = nbformat.read(CHECKOUT / "examples/notebook.ipynb", as_version=4)
    drawn = execute(notebook)
    figures = [html for html in drawn if "<figure>" in html]
    assert len(figures) == 2 and all("declared" in html for html in figures)
    assert notebook.cells[-1].outputs[-1].data["image/png"].startswith("iVBOR")
    assert Path("loss.pdf").read_bytes().startswith(b"%PDF")


def test_progress_shows_and_the_stop_button_works():
    """The run has no end in sight, and is stopped once its bar has been drawn."""

    class Stopper(Client):
        def process_message(self, message, cell, index):
            output = super().process_message(message, cell, index)
            if "<progress" in self.drawn[-1] and "".join(self.drawn).count("<progress") == 1:
                self.km.provisioner.process.send_signal(signal.SIGINT)
            return output

    code = 'import pqshake; pqshake.run(groups="x25519", loss="5%", samples=10**8, out="r")'
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    with pytest.raises(nbclient.exceptions.CellExecutionError, match="--resume --out r"):
        execute(notebook, Stopper)


def test_a_figure_has_its_data_and_is_saved_only_on_request():
    results = pqshake.run(groups="x25519,mlkem768", rtt="10ms,20ms", out="r", **FEW, **NO_CPU)
    figure = results.plot(
        x="rtt_ms", rename={"x25519": "A, old", "mlkem768": "B"}, y_range=(0, None)
    )
    assert sorted(figure.data.y) == [20, 20, 40, 40] and "imulated" in figure.caption
    assert [path.name for path in Path().iterdir()] == ["r"]
    figure.save("a.SVG")
    assert "A, old" in Path("a.SVG").read_text()
    results.plot(from_="ranking", out="b.pdf")
    assert "includegraphics" in Path("b.tex").read_text()
    with pytest.raises(pqshake.InputError, match="rtt_ms"):
        results.plot(x="rtt_sm")
    with pytest.raises(pqshake.InputError, match=r"\.pdf"):
        figure.save("a.gif")
