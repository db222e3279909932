"""The content of each kind of result: a `Document` for people and a mapping for JSON."""

from dataclasses import replace
from typing import Any, Protocol

from separatrix.report.document import Document
from separatrix.reportable import Reportable, ReportKind


class Presenter(Protocol):
    """The interface of the module that presents one kind of result."""

    def build_document(self, result: Any, /) -> Document: ...

    def build_json_content(self, result: Any, /) -> dict[str, Any]: ...


def build_document(result: Reportable) -> Document:
    document = _import_presenter(result.report_kind).build_document(result)
    return replace(document, result_name=result.report_kind.name.lower())


def render_json(result: Reportable) -> str:
    from separatrix.persistence.strict_json import encode_json

    return encode_json(_import_presenter(result.report_kind).build_json_content(result))


def _import_presenter(kind: ReportKind) -> Presenter:
    """Import one module only, so that printing a result does not import every analysis."""
    match kind:
        case ReportKind.DESCRIPTION:
            from separatrix.report.documents import description

            return description
        case ReportKind.FIT:
            from separatrix.report.documents import fit

            return fit
        case ReportKind.JOINT_TABLE:
            from separatrix.report.documents import joint

            return joint
        case ReportKind.PAPER_TABLES:
            from separatrix.report.documents import paper

            return paper
        case ReportKind.SEPARABILITY:
            from separatrix.report.documents import separability

            return separability
        case ReportKind.SIMULATION:
            from separatrix.report.documents import simulation

            return simulation
        case ReportKind.STUDY:
            from separatrix.report.documents import study

            return study
        case ReportKind.VALIDATION:
            from separatrix.report.documents import validation

            return validation
