"""A real LLaVA of a few thousand weights, which says a text that the test chooses."""

from itertools import pairwise

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

WIDTH = 32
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
    small = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(**small, image_size=8, patch_size=8),
        text_config=transformers.LlamaConfig(**small, vocab_size=len(words), eos_token_id=2, pad_token_id=1),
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
