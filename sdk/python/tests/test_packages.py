"""The package as users install it, outside the checkout. Its dependencies are those of the Python that runs this."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from .service import ADMIN_TOKEN, REPOSITORY, SDK_TOKEN, Case, Report, service_url

# A release compiles both commands afresh.
BUILD_PATIENCE = 900


def examples(page):
    return re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)


@unittest.skipUnless(os.environ.get("CI"), "these are slow, and need pip, setuptools, pandas and pyarrow; set CI")
class Installed(Case):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def succeed(self, *command, **environment):
        options = {"cwd": self.folder, "capture_output": True, "text": True, "timeout": BUILD_PATIENCE}
        result = subprocess.run(command, env={**os.environ, **environment}, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def install(self, package):
        options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", "installed"]
        self.succeed(sys.executable, "-m", "pip", "install", *options, package)

    def run_example(self, source):
        """It has no PATH, so no analyzer but the wheel's."""
        tokens = {"EVENHAND_SDK_TOKEN": SDK_TOKEN, "EVENHAND_ADMIN_TOKEN": ADMIN_TOKEN}
        own = re.sub(r"http://(127.0.0.1|localhost):8080", service_url(), source)
        return self.succeed(sys.executable, "-c", own, PYTHONPATH="installed", PATH="", **tokens)

    def test_from_a_git_url_it_runs_the_manuals_example(self):
        self.install(f"git+{REPOSITORY.as_uri()}#subdirectory=sdk/python")
        key = self.start("installed")
        self.run_example(examples("python.md")[0].replace("fraud-v2", key))
        self.assertEqual(Report(key).total("labelled"), 1)

        example = examples("../README.md")[0].replace("(url)", f"(url, {ADMIN_TOKEN!r})")
        own = example.replace("checkout", "readme").replace("purchase", "readme-purchase")
        self.assertIn("Verdict: ship treatment", self.run_example(own))

    def test_a_releases_wheel_runs_the_notebooks_examples(self):
        self.succeed("git", "clone", "--quiet", REPOSITORY.as_uri(), "clone")
        self.succeed("clone/deploy/release", "v1.2.0-rc.1")
        (wheel,) = self.folder.glob("clone/dist/*.whl")
        self.install(str(wheel))
        comparison, experiment = examples("notebooks.md")
        self.assertRegex(self.run_example(comparison), "^ship ")
        self.assertEqual(self.run_example(experiment + "print(report.verdict, len(units))"), "continue 0\n")
