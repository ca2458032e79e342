// Draws the charts that html.cpp embeds as JSON. chart.hpp says what each mark's numbers mean.
"use strict";

const MARGIN = { left: 56, right: 8, top: 6, bottom: 42 };

function embedded(element) {
  return JSON.parse(element.querySelector("script").textContent);
}

// About `count` round numbers within [low, high].
function roundNumbers(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.65 * rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function logarithmicNumbers(low, high) {
  const factors = high / low > 1000 ? [1] : [1, 2, 5];
  const numbers = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); ++power) {
    numbers.push(...factors.map((factor) => factor * 10 ** power));
  }
  return numbers.filter((number) => number >= low && number <= high);
}

// All in one notation: plain, unless exponents are clearly shorter.
function numberTexts(numbers) {
  const clean = numbers.map((number) => Number(number.toPrecision(14)));
  const plain = clean.map(String);
  const short = clean.map((number) => (number === 0 ? "0" : number.toExponential().replace("e+", "e")));
  const longest = (texts) => Math.max(...texts.map((text) => text.length));
  return (longest(plain) > longest(short) + 2 ? short : plain).map((text) => text.replace(/^-/, "−"));
}

// Each tick's text, and its place as a share of the axis.
function ticksOf(axis, count) {
  const [low, high] = [axis.from, axis.to].map((end) => axis.offset + axis.scale * end);
  const warp = axis.logarithmic ? Math.log : (value) => value;
  let numbers = axis.ticks;
  if (numbers.length === 0) numbers = axis.logarithmic ? logarithmicNumbers(low, high) : roundNumbers(low, high, count);
  return numberTexts(numbers).map((text, i) => ({
    text,
    share: (warp(numbers[i]) - warp(low)) / (warp(high) - warp(low)),
  }));
}

// Here and below, the origin is the plot's top left corner.
function drawAxes(pen, chart, { width, height }) {
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = "#eef0f4";
  const across = ticksOf(chart.x, Math.max(3, width / 80));
  const up = ticksOf(chart.y, Math.max(3, height / 70));
  for (const { share } of across) pen.fillRect(Math.round(share * width), 0, 1, height);
  for (const { share } of up) pen.fillRect(0, Math.round((1 - share) * height), width, 1);
  pen.strokeStyle = "#d5d9e0";
  pen.strokeRect(-0.5, -0.5, width + 1, height + 1);

  pen.fillStyle = "#5b6577";
  pen.textAlign = "right";
  for (const { text, share } of up) pen.fillText(text, -6, (1 - share) * height, MARGIN.left - 20);
  pen.textAlign = "center";
  for (const { text, share } of across) pen.fillText(text, share * width, height + 12);
  pen.font = "12px system-ui, sans-serif";
  pen.fillText(chart.x.label, width / 2, height + 30, width);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(chart.y.label, -height / 2, 7 - MARGIN.left, height);
  pen.restore();
}

// A frame as rows of [x, y] in pixels.
function pixelRows({ values, width, full }, size) {
  const rows = [];
  for (let i = 0; i < values.length; i += 2) {
    if (i % width === 0) rows.push([]);
    rows.at(-1).push([(values[i] / full) * size.width, (1 - values[i + 1] / full) * size.height]);
  }
  return rows;
}

function trace(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
}

const MARKS = {
  points(pen, frame, size) {
    const radius = (pen.lineWidth / 2) * Math.min(1, Math.sqrt(size.width / 420));
    for (const [x, y] of pixelRows(frame, size).flat()) {
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  },
  lines(pen, frame, size) {
    for (const row of pixelRows(frame, size)) {
      trace(pen, row);
      pen.stroke();
    }
  },
  dashes(pen, frame, size) {
    pen.setLineDash([5, 5]);
    MARKS.lines(pen, frame, size);
  },
  areas(pen, frame, size) {
    MARKS.lines(pen, frame, size);
    pen.globalAlpha *= 0.16;
    for (const row of pixelRows(frame, size)) {
      trace(pen, [[row[0][0], size.height], ...row, [row.at(-1)[0], size.height]]);
      pen.fill();
    }
  },
  arrows(pen, frame, size) {
    for (const [tail, tip] of pixelRows(frame, size)) {
      const length = Math.min(5, 0.45 * Math.hypot(tip[0] - tail[0], tip[1] - tail[1]));
      const back = Math.atan2(tail[1] - tip[1], tail[0] - tip[0]);
      const barb = (turn) => [tip[0] + length * Math.cos(back + turn), tip[1] + length * Math.sin(back + turn)];
      trace(pen, [tail, tip, barb(0.45), tip, barb(-0.45)]);
      pen.stroke();
    }
  },
  heat(pen, { values, width, full }, size) {
    const cells = Object.assign(document.createElement("canvas"), { width, height: values.length / width });
    const brush = cells.getContext("2d");
    brush.fillStyle = pen.fillStyle;
    values.forEach((value, i) => {
      brush.globalAlpha = value / full;
      brush.fillRect(i % width, cells.height - 1 - Math.floor(i / width), 1, 1);
    });
    pen.imageSmoothingQuality = "high";
    pen.drawImage(cells, 0, 0, size.width, size.height);
  },
};

function drawChart(canvas, chart, frame) {
  const width = canvas.clientWidth - MARGIN.left - MARGIN.right;
  const size = { width, height: Math.round(width * chart.shape) };
  const sharpness = Math.max(2, window.devicePixelRatio);
  canvas.height = sharpness * (size.height + MARGIN.top + MARGIN.bottom);
  canvas.width = sharpness * (size.width + MARGIN.left + MARGIN.right);
  const pen = canvas.getContext("2d");
  pen.scale(sharpness, sharpness);
  pen.translate(MARGIN.left, MARGIN.top);
  drawAxes(pen, chart, size);
  pen.rect(0, 0, size.width, size.height);
  pen.clip();
  pen.lineJoin = pen.lineCap = "round";
  for (const layer of chart.layers) {
    pen.save();
    pen.fillStyle = pen.strokeStyle = layer.colour;
    pen.lineWidth = layer.width;
    pen.globalAlpha = layer.opacity;
    MARKS[layer.mark](pen, layer.frames[Math.min(frame, layer.frames.length - 1)], size);
    pen.restore();
  }
}

function connectSlider(slider, redraw) {
  const [button, input, output] = slider.querySelectorAll("button, input, output");
  const times = embedded(slider);
  const decimals = Math.max(0, 2 - Math.floor(Math.log10(times.at(-1) - times[0])));
  const show = () => {
    output.textContent = times[input.valueAsNumber].toFixed(decimals);
    redraw();
  };
  let timer = null;
  const pause = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  };
  const step = () => {
    input.value = (input.valueAsNumber + 1) % times.length;
    show();
    if (input.value === input.max) pause();
  };
  input.addEventListener("input", () => {
    pause();
    show();
  });
  button.addEventListener("click", () => {
    if (timer !== null) return pause();
    button.textContent = "Pause";
    timer = setInterval(step, 110);
  });
  show();
}

for (const section of document.querySelectorAll("section")) {
  const figures = [...section.querySelectorAll("figure")];
  const charts = figures.map((figure) => [figure.querySelector("canvas"), embedded(figure)]);
  const slider = section.querySelector(".slider");
  const redraw = () => {
    const frame = slider?.querySelector("input").valueAsNumber ?? 0;
    for (const [canvas, chart] of charts) drawChart(canvas, chart, frame);
  };
  window.addEventListener("resize", redraw);
  slider ? connectSlider(slider, redraw) : redraw();
}
