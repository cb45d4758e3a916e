"""Trains a codegrep retriever with TRL's GRPO against `bench env`. See docs/training.md."""

import json
import os
from dataclasses import dataclass
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import torch
from datasets import Dataset  # type: ignore[import-untyped]
from transformers import AutoTokenizer, DynamicCache
from trl import GRPOConfig, GRPOTrainer, TrlParser
from trl.chat_template_utils import qwen2_5_chat_template, supports_tool_calling
from trl.models import unwrap_model_for_generation

Json = dict[str, Any]


@dataclass
class Options:
    model: str
    env_url: str = "http://127.0.0.1:8642"


def main() -> None:
    parser = TrlParser((Options, GRPOConfig))  # type: ignore[arg-type]
    options, config = parser.parse_args_and_config()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    if not supports_tool_calling(tokenizer):
        # A template with no place for tools drops them silently. Qwen's fits any ChatML model.
        tokenizer.chat_template = qwen2_5_chat_template

    def rollouts(instance_ids: list[str], trainer: GRPOTrainer) -> Json:
        with unwrap_model_for_generation(
            trainer.model_wrapped, trainer.accelerator
        ) as model:
            played = [
                play(options.env_url, each, model, tokenizer, config)
                for each in instance_ids
            ]
        return {"logprobs": None} | {
            key: [each[key] for each in played] for key in played[0]
        }

    tasks = call(f"{options.env_url}/tasks")["tasks"]
    trainer = ScaledGRPOTrainer(
        model=options.model,
        args=config,
        processing_class=tokenizer,
        # Only the id: the prompt and the tools come from the service with each episode.
        train_dataset=Dataset.from_list(
            [{"prompt": task["instance_id"]} for task in tasks]
        ),
        rollout_func=rollouts,
        reward_funcs=codegrep_reward,
    )
    trainer.train()
    trainer.save_model()


def play(
    url: str, instance_id: str, model: Any, tokenizer: Any, config: GRPOConfig
) -> Json:
    """One episode as one sequence. `env_mask` is 0 on the environment's tokens, which are not trained on."""
    episode = call(f"{url}/episodes", {"instance_id": instance_id})
    prompt = tokenizer.apply_chat_template(
        episode["messages"], tools=episode["tools"], add_generation_prompt=True
    )["input_ids"]
    completion: list[int] = []
    mask: list[int] = []
    seen = DynamicCache(config=model.config)
    while True:
        so_far = torch.tensor([prompt + completion], device=model.device)
        reply = model.generate(
            so_far,
            attention_mask=torch.ones_like(so_far),
            max_new_tokens=config.max_completion_length,
            do_sample=True,
            temperature=config.temperature,
            top_p=config.top_p,
            top_k=config.top_k,
            past_key_values=seen,
            use_cache=True,
        )[0, so_far.shape[1] :].tolist()
        completion += reply
        mask += [1] * len(reply)
        text = tokenizer.decode(reply).removesuffix(tokenizer.eos_token)
        step = call(f"{url}/episodes/{episode['episode_id']}/step", {"text": text})
        if step["done"]:
            scores = {key: step[key] for key in ("reward", "advantage_scale")}
            return {
                "prompt_ids": prompt,
                "completion_ids": completion,
                "env_mask": mask,
            } | scores
        feedback = tokens_after_reply(step["messages"], tokenizer)
        if reply[-1] == feedback[0] == tokenizer.eos_token_id:
            del feedback[0]
        completion += feedback
        mask += [0] * len(feedback)


def tokens_after_reply(messages: list[Json], tokenizer: Any) -> list[int]:
    """From the end of one reply to the start of the next. Sampled tokens are never encoded again."""
    stub = [
        {"role": "user", "content": ""},
        {"role": "assistant", "content": "<reply>"},
    ]
    text = tokenizer.apply_chat_template(
        stub + messages, add_generation_prompt=True, tokenize=False
    )
    return list(
        tokenizer.encode(text.partition("<reply>")[2], add_special_tokens=False)
    )


def codegrep_reward(reward: list[float], **_: Any) -> list[float | None]:
    return list(reward)


class ScaledGRPOTrainer(GRPOTrainer):
    """Rewards v2 and v3 apply efficiency to the advantage, for which TRL has no public hook."""

    def _generate_and_score_completions(self, inputs: list[Json]) -> Json:
        batch: Json = super()._generate_and_score_completions(inputs)
        batch["advantages"] *= batch["advantages"].new_tensor(
            [each["advantage_scale"] for each in inputs]
        )
        return batch


def call(url: str, body: Json | None = None) -> Json:
    headers = {"Authorization": f"Bearer {os.environ.get('BENCH_ENV_TOKEN', '')}"}
    request = Request(url, None if body is None else json.dumps(body).encode(), headers)
    try:
        with build_opener(ProxyHandler({})).open(request) as response:
            return dict(json.load(response))
    except HTTPError as error:
        raise SystemExit(f"{url}: {json.load(error)['error']}") from None
    except OSError as error:
        raise SystemExit(
            f"Cannot reach {url} ({error}). Start `bench env`, or give --env_url."
        ) from None


if __name__ == "__main__":
    main()
