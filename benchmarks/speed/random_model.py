"""Save a model of a real one's shape with random weights: python random_model.py SHAPE FOLDER.

It costs what the real one costs for each token, and its replies mean nothing.
"""

import sys

import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, BertConfig, LlamaConfig

from absa_bench_plugins.toolkit.devices import place

# LLaMA's own tokenizer is gated. With this one, the vocabulary is 49,152 tokens instead of 32,000.
_LLAMA_13B = LlamaConfig(
    hidden_size=5120, intermediate_size=13824, num_hidden_layers=40, num_attention_heads=40, vocab_size=49152
)
SHAPES = {
    "llama-13b": (AutoModelForCausalLM, _LLAMA_13B, "HuggingFaceTB/SmolLM2-135M"),
    "bert-base": (AutoModel, BertConfig(), "google-bert/bert-base-uncased"),
}


def save(shape, folder):
    auto_class, config, tokenizer = SHAPES[shape]
    AutoTokenizer.from_pretrained(tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    with torch.device(place().device):
        auto_class.from_config(config, dtype=torch.bfloat16).save_pretrained(folder, max_shard_size="4GB")


if __name__ == "__main__":
    save(*sys.argv[1:])
