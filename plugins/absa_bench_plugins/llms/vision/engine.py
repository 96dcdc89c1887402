import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from transformers import AutoModelForImageTextToText, AutoProcessor, GenerationConfig

from absa_bench import Reply, Request
from absa_bench_plugins.llms.vision.options import VisionLLM
from absa_bench_plugins.toolkit.loading import end_tokens, load_model, loading
from absa_bench_plugins.toolkit.pictures import pixels


class VisionEngine:
    def __init__(self, llm: VisionLLM) -> None:
        self.llm = llm
        with loading(llm):
            self.processor: Any = AutoProcessor.from_pretrained(llm.model, **llm.loading_options())
        self.tokenizer = self.processor.tokenizer
        self.tokenizer.padding_side = "left"
        self.processor.image_processor.do_image_splitting = llm.tiles
        self.model = load_model(AutoModelForImageTextToText, llm, **llm.placement.loading_options())
        self.ends = end_tokens(self.tokenizer, self.model.generation_config)
        self.model.generation_config = GenerationConfig(
            do_sample=False,
            max_new_tokens=llm.max_tokens,
            eos_token_id=sorted(self.ends),
            pad_token_id=self.tokenizer.pad_token_id,
        )
        self.context = self.model.config.get_text_config().max_position_embeddings

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        ordered = sorted(requests, key=lambda request: (request.picture is None, len(request.prompt)))
        for _, alike in groupby(ordered, lambda request: request.picture is None):
            own, size = list(alike), self.llm.batch_size
            for at in range(0, len(own), size):
                yield from self._answer(own[at : at + size])

    def _answer(self, batch: list[Request]) -> Iterator[tuple[Request, Reply]]:
        started = time.perf_counter()
        images = [[pixels(request.picture)] for request in batch if request.picture] or None
        inputs = self.processor(
            text=list(map(self._chat, batch)), images=images, padding=True, return_tensors="pt"
        )
        lengths = inputs["attention_mask"].sum(1).tolist()
        if max(lengths) + self.llm.max_tokens > self.context:
            yield batch.pop(lengths.index(max(lengths))), Reply("", "too long")
            yield from self._answer(batch) if batch else ()
            return
        rows = self.model.generate(**inputs.to(self.model.device, self.model.dtype))[
            :, max(lengths) :
        ].tolist()
        seconds = (time.perf_counter() - started) / len(batch)
        for request, length, row in zip(batch, lengths, rows, strict=True):
            end = next((at for at, token in enumerate(row) if token in self.ends), len(row))
            text = self.tokenizer.decode(row[:end], skip_special_tokens=True).strip()
            problem = "cut off" if end == len(row) else None if text else "empty"
            yield request, Reply(text, problem, length, end, seconds, self.llm.title)

    def _chat(self, request: Request) -> str:
        """Text that spells a special token, as <image> does, is broken up, so that it stays text."""
        prompt = request.prompt
        for token in self.tokenizer.added_tokens_encoder:
            prompt = prompt.replace(token, f"{token[0]} {token[1:]}") if token.strip() else prompt
        content = [*([{"type": "image"}] if request.picture else []), {"type": "text", "text": prompt}]
        message = {"role": "user", "content": content}
        return str(self.processor.apply_chat_template([message], add_generation_prompt=True, tokenize=False))
