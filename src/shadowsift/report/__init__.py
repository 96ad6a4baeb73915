"""One self-contained HTML page about a selection or a comparison."""

from shadowsift.report.page import render_report, write_report

__all__ = ["render_report", "write_report"]
