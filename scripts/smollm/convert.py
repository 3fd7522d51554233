# /// script
# dependencies = ["gguf", "huggingface-hub", "ml-dtypes", "safetensors"]
# ///
"""Download SmolLM2 and write it as the GGUF file named by the argument, without PyTorch."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  Teaches NumPy the bfloat16 of the weights.
import numpy
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHAPE = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "head_count": "num_attention_heads",
    "head_count_kv": "num_key_value_heads",
    "layer_norm_rms_eps": "rms_norm_eps",
    "rope_freq_base": "rope_theta",
    "bos_token_id": "bos_token_id",
    "eos_token_id": "eos_token_id",
}


def download_json(name):
    return json.loads(Path(hf_hub_download(MODEL, name)).read_bytes())


def add_tokenizer(writer, tokenizer):
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(range(len(by_id)), gguf.TokenType.NORMAL)
    kinds |= {added["id"]: gguf.TokenType.CONTROL for added in tokenizer["added_tokens"]}
    pairs = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list([by_id[number] for number in kinds])
    writer.add_token_types(list(kinds.values()))
    writer.add_token_merges(pairs if isinstance(pairs[0], str) else list(map(" ".join, pairs)))


def interleaved(rows, head_size):
    """Transformers rotates a head's first half against its second; llama.cpp rotates neighbours."""
    within_head = numpy.arange(head_size).reshape(2, -1).T.ravel()
    return rows.reshape(-1, head_size, rows.shape[1])[:, within_head].reshape(rows.shape)


def main(target):
    config = download_json("config.json")
    writer = gguf.GGUFWriter(target, "llama")
    for theirs, ours in SHAPE.items():
        getattr(writer, f"add_{theirs}")(config[ours])
    add_tokenizer(writer, download_json("tokenizer.json"))

    head_size = config["hidden_size"] // config["num_attention_heads"]
    renaming = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, stored in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        name, values = renaming.get_name(source, [".weight"]), stored.astype(numpy.float32)
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            values = interleaved(values, head_size)
        if values.ndim == 1:
            writer.add_tensor(name, values)
        else:
            eight_bit = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, gguf.quantize(values, eight_bit), raw_dtype=eight_bit)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1])
