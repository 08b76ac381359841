// On ZeroGPU, a request needs the visitor's headers to use their own quota. The Hugging Face page around the Space
// gives them. Gradio asks for them only for queued events (gradio#7877), so the page's own call asks here.

const HEADERS_WAIT_MS = 2000;

// Gradio sets `supports_zerogpu_headers` once it has checked that the parent page is Hugging Face's.
function signInHeaders() {
  if (!window.supports_zerogpu_headers) return {};
  return new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = ({ data }) => resolve(data);
    window.parent.postMessage("zerogpu-headers", "*", [channel.port2]);
    setTimeout(() => resolve({}), HEADERS_WAIT_MS);
  });
}

server.answer = async (data) => {
  const { root, api_prefix, components } = window.gradio_config;
  const component = components.find(({ props }) => props.elem_id === "cortex");
  const response = await fetch(`${root}${api_prefix}/component_server/`, {
    method: "POST",
    // Without x-gradio-user, a visitor who is out of quota is told to use an API token.
    headers: { "Content-Type": "application/json", "x-gradio-user": "app", ...(await signInHeaders()) },
    body: JSON.stringify({ data, component_id: component.id, fn_name: "answer", session_hash: "page" }),
  });
  return response.ok ? response.json() : null;
};
