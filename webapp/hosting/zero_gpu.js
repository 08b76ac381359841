// On ZeroGPU, a request needs the visitor's headers to use their own quota. The Hugging Face page around the Space
// gives them. Gradio asks for them only for queued events (gradio#7877), so the page's own call asks here.

// Gradio sets `supports_zerogpu_headers` once it has checked that the parent page is Hugging Face's.
// Like Gradio, this waits for the answer however long it takes. A request without it would use another quota.
function signInHeaders() {
  if (!window.supports_zerogpu_headers) return {};
  return new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = ({ data }) => resolve(data);
    window.parent.postMessage("zerogpu-headers", "*", [channel.port2]);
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
