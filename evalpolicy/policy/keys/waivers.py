"""Waivers: dated exceptions to rules."""

from pydantic import Field

from evalpolicy.labels import label_key, spelling_key
from evalpolicy.policy.values import Date, Model, Number, Text
from evalpolicy.words import exact


class Waiver(Model):
    """A dated, owned exception to one rule."""

    rule: Text = Field(description="The explicit id of the rule.")
    group: dict[Text, Text | None] = Field(
        {}, description="Waive only this group, such as {site: Lyon}."
    )
    limit: Number | None = Field(
        None, description="The waiver holds only while the value meets this."
    )
    until: Date = Field(description="The last day on which it holds (UTC).")
    owner: Text = Field(description="Who answers for it.")
    reason: Text = Field(description="Why the rule may be missed for now.")

    @property
    def group_keys(self) -> dict[str, str]:
        """The waived group, in the form in which columns and values are compared."""
        return {
            label_key(column): spelling_key(value or "") for column, value in self.group.items()
        }

    @property
    def group_in_words(self) -> str:
        """The waived group, such as 'site = Lyon'. It is empty for the whole rule."""
        return ", ".join(
            f"{column} = {value or '(missing)'}" for column, value in self.group.items()
        )

    def __hash__(self) -> int:
        return hash((self.rule, frozenset(self.group.items()), self.limit, self.until))

    def __str__(self) -> str:
        parts = [self.rule]
        if self.group:
            parts.append(f"for {self.group_in_words}")
        if self.limit is not None:
            parts.append(f"with limit {exact(self.limit)}")
        parts.append(f"until {self.until}")
        return " ".join(parts)
