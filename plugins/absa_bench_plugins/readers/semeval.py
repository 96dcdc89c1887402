import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from absa_bench import IMPLICIT, DataFile, Label, Reader, Record, UsageError
from absa_bench_plugins.readers.shared import with_distinct_ids


class SemEval(Reader):
    """The XML of SemEval-2014, 2015 and 2016, and of MAMS. A category with no term is an implicit aspect."""

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(r"<(\?xml|!DOCTYPE|!--|sentences|Reviews)", file.head))

    def read(self, file: DataFile) -> list[Record]:
        try:
            root = ElementTree.fromstring(file.text().lstrip())
        except DefusedXmlException:
            raise UsageError(
                f"{file.path} defines XML entities, which are refused as they can blow up"
            ) from None
        except ParseError as error:
            raise UsageError(f"{file.path} is not well-formed XML: {error}") from None
        if root.find("Review/Opinions") is not None:
            raise UsageError(f"{file.path} labels whole reviews (subtask 2); use the file of subtask 1")
        has_terms = root.find(".//aspectTerm") is not None
        records = []
        for number, sentence in enumerate(root.iter("sentence"), start=1):
            categories = list(sentence.iter("aspectCategory"))
            found = [
                *sentence.iter("aspectTerm"),
                *sentence.iter("Opinion"),
                *([] if has_terms else categories),
            ]
            with file.at(place := f"sentence {sentence.get('id', number)}"):
                labels = list(map(_label, found))
            left_out = ["categories that are tied to no aspect"] * len(categories) * has_terms
            records.append(
                Record(place, sentence.findtext("text", ""), labels, sentence.get("id"), None, left_out)
            )
        return with_distinct_ids(records)


def _label(element: Element) -> Label:
    start, end = (int(element.attrib[edge]) if edge in element.attrib else None for edge in ("from", "to"))
    aspect = element.get("term") or element.get("target") or IMPLICIT
    return Label(aspect, element.get("polarity", ""), start, end, category=element.get("category"))
