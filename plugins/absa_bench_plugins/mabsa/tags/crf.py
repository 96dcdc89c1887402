"""A linear-chain conditional random field. Emissions are (row, word, tag); `real` marks the words."""

import torch
from torch import Tensor, nn


class CRF(nn.Module):
    def __init__(self, tags: int) -> None:
        super().__init__()
        self.first, self.last = (nn.Parameter(torch.empty(tags).uniform_(-0.1, 0.1)) for _ in range(2))
        self.transitions = nn.Parameter(torch.empty(tags, tags).uniform_(-0.1, 0.1))

    def loss(self, emissions: Tensor, tags: Tensor, real: Tensor) -> Tensor:
        """The mean over rows of their tags' negative log-probability."""
        emissions = emissions.float()
        totals = self.first + emissions[:, 0]
        for at in range(1, emissions.shape[1]):
            following = (totals[:, :, None] + self.transitions).logsumexp(1) + emissions[:, at]
            totals = following.where(real[:, at, None], totals)
        emitted = emissions.take_along_dim(tags[..., None], dim=2)[real].sum()
        moves = self.transitions[tags[:, :-1], tags[:, 1:]][real[:, 1:]].sum()
        ends = (
            self.first[tags[:, 0]].sum()
            + self.last[tags.take_along_dim(real.sum(1, keepdim=True) - 1, dim=1)].sum()
        )
        return ((totals + self.last).logsumexp(1).sum() - emitted - moves - ends) / len(tags)

    def decode(self, emissions: Tensor, real: Tensor) -> list[list[int]]:
        """Each row's likeliest tags, by Viterbi's algorithm."""
        totals, choices = self.first + emissions[:, 0].float(), []
        for at in range(1, emissions.shape[1]):
            best, before = (totals[:, :, None] + self.transitions).max(1)
            totals = (best + emissions[:, at]).where(real[:, at, None], totals)
            choices.append(before.tolist())
        paths = [[tag] for tag in (totals + self.last).argmax(1).tolist()]
        for row, (path, length) in enumerate(zip(paths, real.sum(1).tolist(), strict=True)):
            for step in reversed(choices[: length - 1]):
                path.append(step[row][path[-1]])
        return [path[::-1] for path in paths]
