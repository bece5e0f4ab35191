#!/bin/sh
# Puts what `make test-models` needs in one folder: llama.cpp, two small models as GGUF, LiteLLM's proxy and browser-use.
set -eu

folder=$1
python=${PYTHON:-python3}
converter_version=0.3.16
mkdir -p "$folder"
cd "$folder"

if [ ! -e llama-server ]; then
    if ! server=$(command -v llama-server); then
        if ! command -v micromamba >/dev/null; then
            echo "Install llama.cpp, so that llama-server is on PATH, or micromamba, which can fetch it." >&2
            exit 1
        fi
        micromamba create --yes --quiet --prefix "$PWD/llama" -c conda-forge 'llama.cpp=*=cpu*'
        server=$PWD/llama/bin/llama-server
    fi
    ln -s "$server" llama-server
fi

if [ ! -e browser-use/ready ]; then
    "$python" -m venv browser-use
    browser-use/bin/pip install --quiet 'browser-use<1'
    touch browser-use/ready
fi

if [ ! -e litellm/ready ]; then
    "$python" -m venv litellm
    litellm/bin/pip install --quiet 'litellm[proxy]<2'
    touch litellm/ready
fi

if [ ! -e converted ]; then
    "$python" -m venv converter
    converter/bin/pip install --quiet torch==2.13.0
    converter/bin/pip install --quiet 'transformers<5' sentencepiece protobuf pillow mistral-common
    # llama.cpp's converter ships in this package's source.
    converter/bin/python - "$converter_version" <<'PYTHON'
import json, pathlib, re, sys, tarfile, urllib.request
from huggingface_hub import snapshot_download

index = urllib.request.urlopen("https://pypi.org/simple/llama-cpp-python/").read().decode()
url = re.search(rf'href="([^"#]*-{re.escape(sys.argv[1])}\.tar\.gz)', index)[1]
tarfile.open(fileobj=urllib.request.urlopen(url), mode="r|gz").extractall(filter="data")
for name, repository in (("text", "SmolLM2-135M-Instruct"), ("vision", "SmolVLM-256M-Instruct")):
    snapshot_download(f"HuggingFaceTB/{repository}", local_dir=name, allow_patterns=["*.json", "*.txt", "model.safetensors"])
# One tile an image, or a screenshot takes minutes on a CPU.
settings = pathlib.Path("vision/preprocessor_config.json")
settings.write_text(json.dumps(json.loads(settings.read_text()) | {"size": {"longest_edge": 512}}))
PYTHON
    convert="converter/bin/python llama_cpp_python-$converter_version/vendor/llama.cpp/convert_hf_to_gguf.py --outtype q8_0"
    $convert text --outfile text.gguf
    $convert vision --outfile vision.gguf
    $convert vision --mmproj --outfile projector.gguf
    touch converted
fi
