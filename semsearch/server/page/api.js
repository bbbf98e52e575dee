// Calls the server, with its token if it asks for one.

const unlock = document.getElementById("unlock");

unlock.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", unlock.token.value.replace(/[^ -~]/g, ""));
  location.reload();
});

export async function call(path, body, signal) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
    signal,
  });
  if (response.status === 401) {
    unlock.hidden = false;
    unlock.token.focus();
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}
