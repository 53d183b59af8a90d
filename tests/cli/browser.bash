# Headless Chromium, driven through chromedriver's WebDriver port on loopback.

browser_is_installed() {
    command -v chromium >/dev/null && command -v chromedriver >/dev/null &&
        command -v curl >/dev/null
}

# webdriver METHOD PATH [JSON]: prints the answer's value.
webdriver() {
    local answer
    answer=$(curl -sS --noproxy '*' --max-time 60 --fail-with-body -X "$1" ${3:+-d "$3"} \
        "$WEBDRIVER$2") || {
        echo "$answer" >&2
        return 1
    }
    jq -r .value <<<"$answer"
}

# browser_start FOLDER: the browser resolves no name and keeps its files in FOLDER.
browser_start() {
    local port='' session
    : >"$1/chromedriver.log"
    HOME=$1 TMPDIR=$1 chromedriver --port=0 >>"$1/chromedriver.log" 2>&1 3>&- &
    export DRIVER_PID=$!
    for _ in {1..300}; do
        port=$(sed -n 's/.*started successfully on port \([0-9]*\).*/\1/p' "$1/chromedriver.log")
        [ -z "$port" ] || break
        sleep 0.1
    done
    export WEBDRIVER=http://127.0.0.1:$port/session
    session=$(webdriver POST "" '{"capabilities": {"alwaysMatch": {
        "goog:loggingPrefs": {"browser": "ALL"},
        "goog:chromeOptions": {"args": ["--headless", "--no-sandbox", "--disable-gpu",
            "--disable-dev-shm-usage", "--disable-background-networking", "--no-proxy-server",
            "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
            "--remote-debugging-pipe", "--hide-scrollbars", "--window-size=1280,1400"]}}}}')
    WEBDRIVER+=/$(jq -r .sessionId <<<"$session")
}

browser_stop() {
    webdriver DELETE "" >/dev/null || true
    kill "$DRIVER_PID"
}

# browser_open FILE: returns once the page has loaded.
browser_open() {
    webdriver POST /url "$(jq -n --arg url "file://$(realpath "$1")" '{$url}')" >/dev/null
}

# browser_value EXPRESSION: what JavaScript in the page makes of it.
browser_value() {
    webdriver POST /execute/sync "$(jq -n --arg script "return $1" '{$script, args: []}')"
}

browser_text() {
    browser_value "document.querySelector('$1').innerText"
}

browser_click() {
    local found
    found=$(webdriver POST /element "$(jq -n --arg value "$1" '{using: "css selector", $value}')")
    webdriver POST "/element/$(jq -r '.[]' <<<"$found")/click" '{}' >/dev/null
}

# browser_mouse STEP...: each step is "X Y" in the window, "down" or "up".
browser_mouse() {
    webdriver POST /actions "$(jq -n '{actions: [{type: "pointer", id: "mouse", actions: [
        $ARGS.positional[] | if . == "down" then {type: "pointerDown", button: 0}
        elif . == "up" then {type: "pointerUp", button: 0}
        else split(" ") | map(tonumber) | {type: "pointerMove", duration: 0, x: .[0], y: .[1]} end
        ]}]}' --args "$@")" >/dev/null
}

# Prints the console's messages since the last call.
browser_console() {
    webdriver POST /se/log '{"type": "browser"}' | jq -r '.[].message'
}
