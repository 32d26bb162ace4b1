"""The command that pins a policy to its rows."""

from evalpolicy.cli import options, process
from evalpolicy.cli.console import emit, progress_bar


def fingerprint(
    policy: options.PolicyPath,
    data: options.DataPaths,
    labels: options.Labels = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Print the dataset block that pins a policy to these rows."""
    from evalpolicy.api.authoring import fingerprint as fingerprint_dataset
    from evalpolicy.policy.yaml_syntax import yaml_scalar

    process.let_ctrl_c_end_waits()
    with progress_bar() as progress:
        dataset = fingerprint_dataset(
            policy, data, labels=labels, encoding=encoding, header=header, progress=progress
        )
    columns = ", ".join(map(yaml_scalar, dataset.columns))
    emit(f"dataset:\n  columns: [{columns}]\n  sha256: {dataset.sha256}", as_utf8=True)
