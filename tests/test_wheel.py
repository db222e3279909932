"""The wheel, installed away from the checkout, has the data, templates and command."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_installed_wheel_fits_reports_and_exports(tmp_path):
    def run_python(*arguments, **environment):
        command = [sys.executable, *map(str, arguments)]
        options = {"cwd": tmp_path, "env": os.environ | environment, "text": True}
        process = subprocess.run(command, capture_output=True, **options)
        assert process.returncode == 0, process.stderr
        return process.stdout

    site_directory = tmp_path / "site"
    run_python("-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    run_python(
        "-m", "pip", "install", "--no-deps", "--target", site_directory, *tmp_path.glob("*.whl")
    )
    assert (site_directory / "separatrix" / "py.typed").exists()
    assert (site_directory / "separatrix" / "__init__.pyi").exists()
    assert list(site_directory.glob("separatrix-*.dist-info/licenses/LICENSE"))

    origin = run_python(
        "-c", "import separatrix; print(separatrix.__file__)", PYTHONPATH=str(site_directory)
    )
    assert origin.startswith(str(site_directory))
    command = site_directory / "bin" / "separatrix"
    # Fisher's rule compiles quickly, and these commands read every kind of packaged file.
    fit = "fit banknote --method fisher --save model.json --out report.html"
    output = run_python(command, *fit.split(), PYTHONPATH=str(site_directory))
    run_python(
        command, "export", "model.json", "--out", "rule.html", PYTHONPATH=str(site_directory)
    )
    assert "misclassifies 1 of 200" in output
    assert "data:image/svg+xml" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Diagonal" in (tmp_path / "rule.html").read_text(encoding="utf-8")
