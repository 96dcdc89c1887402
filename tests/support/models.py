"""Tiny random checkpoints, in the file layout of real ones."""

import re
from collections import Counter
from string import ascii_lowercase, digits, punctuation

from support import ROOT

_TEXT = (ROOT / "plugins/absa_bench_plugins/datasets/demo/train.jsonl").read_text("utf-8").splitlines()
_CHAT = "{{ bos_token }}{% for m in messages %}<user>{{ m.content }}</s>{% endfor %}<assistant>"


def save_causal_lm(folder, architecture="llama", seed=0, **config):
    import torch
    from tokenizers import ByteLevelBPETokenizer, processors
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    bpe = ByteLevelBPETokenizer()
    specials = ["<s>", "</s>", "<user>", "<assistant>"]
    bpe.train_from_iterator(_TEXT, vocab_size=600, special_tokens=specials, show_progress=False)
    bpe._tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    PreTrainedTokenizerFast(
        tokenizer_object=bpe._tokenizer, bos_token="<s>", eos_token="</s>", chat_template=_CHAT
    ).save_pretrained(folder)
    shape = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": 1024,
    }
    if architecture not in ("gpt2", "gptj", "bloom", "rwkv"):
        shape |= {"intermediate_size": 64, "num_key_value_heads": 2}
    # Large weights make each token depend on the whole prompt.
    common = {"vocab_size": 600, "bos_token_id": 0, "eos_token_id": 1, "initializer_range": 0.3}
    torch.manual_seed(seed)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **(shape | common | config)))
    model.save_pretrained(folder)
    return str(folder)


def save_bert(folder):
    import torch
    from transformers import BertConfig, BertForPreTraining, BertTokenizer

    # Listed, since the WordPiece trainer breaks its ties differently on every run.
    words = Counter(re.findall(r"[a-z]+", " ".join(_TEXT).lower()))
    characters = ascii_lowercase + digits
    pieces = {*characters, *punctuation, *(f"##{each}" for each in [*characters, "ed", "er", "ing", "ly"])}
    pieces |= {word for word, _ in words.most_common(600)}
    vocabulary = ["[CLS]", "[MASK]", "[PAD]", "[SEP]", "[UNK]", *sorted(pieces)]
    BertTokenizer({token: id for id, token in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    config = BertConfig(vocab_size=len(vocabulary), initializer_range=0.2, **shape)
    BertForPreTraining(config).save_pretrained(folder)
    return str(folder)


def save_nli(folder, bert, architecture="bert"):
    """With the tokenizer and the shape of the model in `bert`."""
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    (tokenizer := AutoTokenizer.from_pretrained(bert)).save_pretrained(folder)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.2,
        id2label=dict(enumerate(["CONTRADICTION", "ENTAILMENT", "NEUTRAL"])),
        **shape,
    )
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    return str(folder)


def save_sentencepiece(file, **options):
    import sentencepiece

    with open(file, "wb") as stream:  # noqa: PTH123
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(_TEXT), model_writer=stream, minloglevel=2, num_threads=1, **options
        )
    return sentencepiece.SentencePieceProcessor(str(file))


def save_t5(folder):
    import torch
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    save_sentencepiece(folder / "spiece.model", vocab_size=400, character_coverage=1, **ids)
    T5Tokenizer.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"d_model": 48, "d_kv": 12, "d_ff": 96, "num_layers": 2, "num_heads": 4, "dropout_rate": 0.0}
    T5ForConditionalGeneration(T5Config(vocab_size=500, decoder_start_token_id=0, **shape)).save_pretrained(
        folder
    )
    return str(folder)


def save_bart(folder):
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import BartConfig, BartModel, BartTokenizer

    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator(
        _TEXT, vocab_size=700, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"], show_progress=False
    )
    bpe.save_model(str(folder))
    BartTokenizer.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 64}.items()
    }
    BartModel(BartConfig(vocab_size=700, d_model=32, dropout=0.0, init_std=0.1, **shape)).save_pretrained(
        folder
    )
    return str(folder)


def save_resnet(folder):
    import torch
    from transformers import ResNetConfig, ResNetForImageClassification

    torch.manual_seed(0)
    model = ResNetForImageClassification(
        ResNetConfig(embedding_size=16, hidden_sizes=[32] * 4, depths=[1] * 4, layer_type="basic")
    )
    # Batch statistics from plain colours, so that its features tell colours apart.
    with torch.no_grad():
        for _ in range(40):
            model.train()(2 * torch.randn(16, 3, 1, 1).expand(-1, -1, 64, 64))
    model.save_pretrained(folder)
    return str(folder)
