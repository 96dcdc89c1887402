"""FS-ABSA (Wang et al. 2023): T5 adapted to a domain by infilling, then taught the task as infilling."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from absa_bench import Context, Details, Extra, Query, Task, Trainable, UsageError
from absa_bench_plugins.toolkit.checkpoints import ModelName, Pretrained
from absa_bench_plugins.toolkit.fine_tuned import ByEpochs, Learner
from absa_bench_plugins.toolkit.trained import Share, Trained


class _T5(Trained):
    needs = "an encoder-decoder"

    model: ModelName = "google-t5/t5-base"
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 3e-4
    warmup: Share = 0.06


class FSABSA(_T5, ByEpochs):
    """T5 filling in a review's aspects and their sentiment as the blanks of "... _ is _ ."

    input:  TEXT <extra_id_0> is <extra_id_2>.
    target: <extra_id_0> soup <extra_id_2> great <extra_id_0> staff <extra_id_2> bad
    """

    epochs: PositiveInt = 20
    adaptation_steps: NonNegativeInt = 0
    """Steps of span corruption on unlabelled text first. 0 suits a model that is already adapted."""
    adaptation_rate: PositiveFloat = 1e-4
    """The learning rate of those steps."""

    @property
    def learns_from(self) -> set[Extra]:
        return super().learns_from | ({"unlabelled text"} if self.adaptation_steps else set())

    def check(self, task: Task) -> None:
        if self.adaptation_steps and not task.unlabelled:
            raise UsageError(f"{self.label} has no unlabelled text to adapt to")
        super().check(task)

    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.finetune.infilling import Infilling

        return Infilling(self)

    def prepare(self, learner: Learner, context: Context) -> Details:
        from absa_bench_plugins.toolkit.weights import restore_weights

        if not self.adaptation_steps:
            return {}
        shared = self.model_dump(include={*Pretrained.model_fields, "dtype", "max_length"})
        adaptation = _Adaptation(**shared, steps=self.adaptation_steps, learning_rate=self.adaptation_rate)
        adapted = context.fit(adaptation, context.seed)
        restore_weights(learner.module, adapted.folder)
        return {"adaptation": adapted.fitted}


class _Adaptation(_T5, Trainable):
    """Stored by itself, so that fine-tunings with other settings start from the same one."""

    kind: ClassVar = "stage"

    steps: PositiveInt

    @property
    def learns_from(self) -> set[Extra]:
        return {"unlabelled text"}

    def fit(self, context: Context) -> Details:
        from absa_bench_plugins.finetune.infilling import Infilling
        from absa_bench_plugins.toolkit.training import train
        from absa_bench_plugins.toolkit.weights import save_weights

        t5, texts = Infilling(self), context.task.unlabelled
        record = train(
            t5.module, texts, t5.corruption_loss, self, context, steps=self.steps, stage="adapting"
        )
        save_weights(t5.module, context.folder)
        return {"texts": len(texts), **record}
