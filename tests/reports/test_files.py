"""The CSV, the Markdown, the annotations, the waveforms and the `report` command."""

import base64
import csv
import io
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt

from pytest_voiceeval.cli import main
from pytest_voiceeval.record import peaks
from pytest_voiceeval.record.identity import TrialId
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.store import save_files
from pytest_voiceeval.reports.annotations import Annotation, workflow_commands
from pytest_voiceeval.reports.csv import results_csv
from pytest_voiceeval.reports.headline import headline
from pytest_voiceeval.reports.markdown import add_to_step_summary, summary_markdown
from pytest_voiceeval.reports.summary import summarize
from tests.reports.runs import result, rewrite


def rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def markdown(results, **more):
    return summary_markdown(results, summarize(results, 1, 0) | more)


def test_the_csv_has_a_row_for_each_trial_and_no_figure_for_a_missing_score(spoken_run):
    data = (spoken_run / "results.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbfscenario,")
    found = {(row["scenario"], row["trial"]): row for row in rows(data)}
    assert len(found) == data.count(b"\r\n") - 1 == 8
    wrong = found["wrong", "2"]
    assert (wrong["outcome"], wrong["task_completion"], wrong["key_entity_transcription"]) == ("failed", "0.0", "")
    assert "key_entity_transcription" in wrong["missing"].split()
    assert (found["down", "1"]["fault"], found["flaky", "1"]["attempts"]) == ("provider", "2")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1", "\n=1"])
def test_no_text_in_the_csv_is_a_formula(text):
    (row,) = rows(results_csv([result(text, problem=text, agent=text, tags=[text], scores={text: -2.5})]))
    *cells, score = row.values()
    assert score == "-2.5"
    assert not [cell for cell in (*row, *cells) if re.match(r"\s*[-=+@]|[\t\r]", cell)]


def test_the_csv_keeps_commas_quotes_and_accents_and_fits_a_cell():
    (row,) = rows(results_csv([result('café, "x"', problem="y" * 50_000, scores={"trial": 0.5})]))
    assert (row["scenario"], row["trial"], row["score_trial"]) == ('café, "x"', "1", "0.5")
    assert len(row["message"]) < 32_767


@pytest.mark.parametrize(
    "text", ["</details><img src=x> | *a* _b_ `c` ~~d~~ [e](f) ![g](h) &amp; \\|", "# title", "1. one", "```", "- x"]
)
def test_text_in_the_markdown_stays_text(text):
    def parsed(text):
        results = [result(text, problem=text, agent=text, path=text)]
        source = markdown(results, gate={"verdict": "failed", "lines": [text]})
        blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(source)
        return [token for block in blocks for token in (block, *(block.children or ()))]

    tokens = parsed(text)
    assert [token.type for token in tokens] == [token.type for token in parsed("plain")]
    assert sum(token.type == "text" and token.content == text for token in tokens) == 2  # The reason, and the cell.


def test_the_markdown_of_a_huge_run_fits_a_comment_and_says_what_it_left_out():
    results = [result(f"{number}{'k' * 200}", problem="p" * 5000, preset=f"p{number}") for number in range(600)]
    results += [TrialResult.broken(TrialId(f"e{number}"), "e" * 5000) for number in range(100)]
    text = markdown(results, gate={"verdict": "inconclusive", "lines": ["g" * 5000] * 100})
    assert len(text) < 65_536
    assert "Failures (600)" in text
    assert "more, in `report.html`" in text
    assert text.count("<details>") == text.count("</details>") == 3


def test_the_markdown_marks_the_oracle_and_the_offline_judge():
    assert "oracle's results" in markdown([result(agent="oracle")])
    assert "offline judge" in markdown([result()])
    assert not re.search("oracle|offline", markdown([result(judge="llm")]))


def test_a_run_with_errors_is_never_headed_as_passed():
    broken = TrialResult.broken(TrialId("x"), "down")
    runs = ([result()], [result(), broken], [broken], [result(problem="p"), broken])
    verdicts = [headline(summarize(results, 1, 0)).verdict for results in runs]
    assert verdicts == ["passed", "inconclusive", "inconclusive", "failed"]


def test_a_step_summary_that_cannot_be_written_is_only_a_warning(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "no/such.md"))
    add_to_step_summary("text")
    assert "cannot add to GITHUB_STEP_SUMMARY" in capsys.readouterr().err


def test_annotations_are_escaped_and_trials_on_one_line_share_one():
    findings = [Annotation(result("a,b::c", trial, "100%\n::error::x", 7), "x,y.yaml", 7, False) for trial in (2, 1)]
    (line,) = workflow_commands(findings, {"verdict": "passed", "lines": ["fine"]}, 3, "report.html")
    command, message = line[2:].split("::", 1)
    assert command == "error file=x%2Cy.yaml,line=7,title=a%2Cb%3A%3Ac%3A 2 of 3 trials failed"
    assert message.startswith("book.yaml:7: says failed (trial 1 of 3)%0A  100%25\\n::error::x%0A")


def test_peaks_follow_each_channel(tmp_path):
    audio = np.zeros((960_000, 2), np.int16)
    audio[0, 0], audio[-1, 1] = -32768, 8192
    save_files(tmp_path, peaks.peaks_file(audio))
    outline = peaks.load_peaks(tmp_path)
    assert list(base64.b64decode(outline["caller"])) == [255] + [0] * 999
    assert list(base64.b64decode(outline["agent"])) == [0] * 999 + [127]


def test_the_report_decodes_a_recording_only_if_its_peaks_were_not_kept(own_run, monkeypatch):
    decoded, read_audio = [], peaks.read_audio
    monkeypatch.setattr(peaks, "read_audio", lambda path: decoded.append(path) or read_audio(path))
    page = rewrite(own_run).read_bytes()
    assert decoded == []
    (own_run / "records/good/1/peaks.json").unlink()
    assert rewrite(own_run).read_bytes() == page
    assert decoded == [own_run / "records/good/1/audio.flac"]


def test_the_command_keeps_the_gate_and_reports_a_run_that_was_killed(own_run):
    page = rewrite(own_run, gate={"verdict": "failed", "lines": ["too few"]})
    page.unlink()
    assert main(["report", str(own_run)]) == 0
    assert "<h1>Gate failed</h1>" in page.read_text(encoding="utf-8")
    assert str(own_run.parent) not in page.read_text(encoding="utf-8")
    (own_run / "summary.json").unlink()
    assert main(["report", str(own_run)]) == 0
    assert "<h1>2 of 6 trials failed</h1>" in page.read_text(encoding="utf-8")


def test_the_command_refuses_what_is_no_run_and_a_folder_to_write_to(spoken_run, tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "found no finished trials" in capsys.readouterr().err
    assert main(["report", str(spoken_run), "--out", str(tmp_path)]) == 2
    assert "this is a folder" in capsys.readouterr().err
