"""A real LLaVA of a few thousand weights, which says a text that the test chooses."""

import json
from itertools import pairwise

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

WIDTH = 32
SMALL = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}
TEMPLATE = "{% for part in messages[0].content %}{{ '<image> ' if part.type == 'image' else '' }}{% endfor %}OPENING"


def save_tiny_vlm(folder, says, ends=True, opening="answer:"):
    """No word may come twice in `says`. Without `ends` it repeats the last word. `opening` ends its prompt."""
    chain = [opening, *says.split()]
    chain.append("</s>" if ends else chain[-1])
    words = list(dict.fromkeys(["<unk>", "<pad>", "</s>", "<image>", *chain]))
    ids = {word: number for number, word in enumerate(words)}
    core = Tokenizer(models.WordLevel(ids, unk_token="<unk>"))
    core.pre_tokenizer, core.decoder = pre_tokenizers.WhitespaceSplit(), decoders.WordPiece(cleanup=False)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="</s>", extra_special_tokens={"image_token": "<image>"}
    )
    processor = transformers.LlavaProcessor(
        transformers.CLIPImageProcessor(size={"shortest_edge": 8}, crop_size=8),
        tokenizer,
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=TEMPLATE.replace("OPENING", opening),
    )
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(**SMALL, image_size=8, patch_size=8),
        text_config=transformers.LlamaConfig(**SMALL, vocab_size=len(words), eos_token_id=2, pad_token_id=1),
        image_token_index=ids["<image>"],
        tie_word_embeddings=False,
    )
    model = transformers.LlavaForConditionalGeneration(config)
    with torch.no_grad():  # each word's vector passes the layer unchanged, and the head maps it to the next word
        layer = model.model.language_model.layers[0]
        for weight in (layer.self_attn.o_proj.weight, layer.mlp.down_proj.weight, model.lm_head.weight):
            weight.zero_()
        model.get_input_embeddings().weight.copy_(torch.eye(len(words), WIDTH))
        for word, following in pairwise(chain):
            model.lm_head.weight[ids[following], ids[word]] = 1
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def save_tiny_family(folder, family):
    """An InternVL or a Qwen2.5-VL with random weights, whose files name a video processor as the real ones do."""
    names = ["start_image_token", "end_image_token", "context_image_token", "image_token", "video_token"]
    special = {name: f"<{name}>" for name in names} | {"context_image_token": "<image>", "image_token": "<image>"}
    ids = {word: n for n, word in enumerate(dict.fromkeys(["<unk>", "<pad>", "</s>", "word", *special.values()]))}
    core = Tokenizer(models.WordLevel(ids, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="</s>", extra_special_tokens=special
    ).save_pretrained(folder)
    (folder / "chat_template.jinja").write_text(TEMPLATE.replace("OPENING", "word"))
    text = {**SMALL, "num_key_value_heads": 2, "vocab_size": len(ids), "eos_token_id": 2, "pad_token_id": 1}
    if family == "internvl":
        vision = {**SMALL, "image_size": 28, "patch_size": 14}
        config = transformers.InternVLConfig(vision_config=vision, text_config=text, image_token_id=ids["<image>"])
        images = transformers.GotOcr2ImageProcessorPil(size={"height": 28, "width": 28})
        processor = {"processor_class": "InternVLProcessor", "image_seq_length": 1}
    else:
        text |= {"bos_token_id": None, "rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]}}
        vision = {"depth": 1, "hidden_size": WIDTH, "intermediate_size": 8, "num_heads": 2, "out_hidden_size": WIDTH}
        config = transformers.Qwen2_5_VLConfig(vision_config=vision, text_config=text, image_token_id=ids["<image>"])
        images = transformers.Qwen2VLImageProcessorPil()
        processor = {"processor_class": "Qwen2_5_VLProcessor"}
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    images.save_pretrained(folder)
    (folder / "processor_config.json").write_text(json.dumps(processor))
    return folder
