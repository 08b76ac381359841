"""What several files of browser tests share. The fixtures `url` and `page` are in conftest.py."""

from playwright.sync_api import expect

import cortex

CORTEX, MATCHER = "[data-system=cortex]", "[data-system=matcher]"
SHORT_SPLIT = "?dataset=few&pair=0&systems=cortex&systems=dirl"
HOSTILE = '<img src=x onerror="window.hit=1"> ${window.hit=1} {{x}} </script><script>window.hit=1</script>'
# The middle of what is painted on a canvas, as fractions of it.
PAINTED_AT = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let [x, y, total] = [0, 0, 0];
  for (let i = 0; i < data.length; i += 4) {
    const weight = data[i + 3] ** 4;
    x += weight * ((i / 4) % canvas.width); y += weight * Math.floor(i / 4 / canvas.width); total += weight;
  }
  return total ? [x / total / canvas.width, y / total / canvas.height] : null;
}"""


def caption_of(before, after):
    return cortex.compare(before, after).captions["cortex"]


def expect_pair(page, pair):
    expect(page.locator("#pair-id")).to_have_value(pair.id)
    expect(page.locator(f"{CORTEX} .text")).to_have_text(caption_of(pair.before, pair.after))
