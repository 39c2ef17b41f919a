// The pointer, the wheel and the keys on the map.

const STEPS = { left: [-0.4], right: [0.4], closer: [0, 1 / 1.6], farther: [0, 1.6] };
const KEYS = { ArrowLeft: "left", ArrowRight: "right", "+": "closer", "=": "closer", "-": "farther" };

function listenOnMap(viewer, tables) {
  const { canvas } = viewer;
  const pointing = new Pointing(viewer, tables);
  const inside = ({ clientX, clientY }) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const point = (event) => {
    const found = pointing.at(...inside(event));
    showTip(found?.lines, event.clientX, event.clientY);
    canvas.style.cursor = found?.row ? "pointer" : "";
    return found;
  };
  let press = null;
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    press = { x: event.clientX, from: viewer.view, dragged: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!press) return void point(event);
    press.dragged ||= Math.abs(event.clientX - press.x) > 4;
    if (!press.dragged) return;
    showTip(null);
    viewer.move((press.x - event.clientX) / viewer.layout.width, 1, 0.5, press.from);
  };
  canvas.onpointerup = (event) => {
    if (!press || press.dragged) return;
    const found = point(event);
    if (found?.row) tables.reveal(found.table, found.row);
    else tables.choose(null, null);
  };
  canvas.onlostpointercapture = () => (press = null);
  canvas.onwheel = (event) => {
    const { left, width } = viewer.layout;
    const anchor = (inside(event)[0] - left) / width;
    if (anchor < 0) return; // Over the labels, the page scrolls.
    event.preventDefault();
    showTip(null);
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => clamp(delta * (event.deltaMode ? 40 : 1), -300, 300));
    if (Math.abs(across) > Math.abs(down)) viewer.move(across / width);
    else viewer.move(0, Math.exp(down / 500), anchor);
  };
  canvas.onkeydown = (event) => {
    if (event.key in KEYS && !(event.ctrlKey || event.metaKey || event.altKey)) viewer.move(...STEPS[KEYS[event.key]]);
  };
}
