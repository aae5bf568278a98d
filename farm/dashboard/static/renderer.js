// A WebGL view of some meshes, with a camera that orbits, and the colours that they are painted in.
"use strict";
{
  const VERTEX = `#version 300 es
    layout(location = 0) in vec3 point;
    layout(location = 1) in vec3 normal;
    layout(location = 2) in vec3 colour;
    uniform mat3 axes;
    uniform vec3 target;
    uniform vec3 lens; // distance, then the scale across and up
    out vec3 facing, paint;
    void main() {
      vec3 seen = axes * (point - target);
      float away = lens.x - seen.z, near = 0.05 * lens.x;
      gl_Position = vec4(seen.xy * lens.yz, away - 2.0 * near, away);
      gl_PointSize = 4.0;
      facing = axes * normal;
      paint = colour;
    }`;
  const FRAGMENT = `#version 300 es
    precision highp float;
    in vec3 facing, paint;
    uniform float opacity; // negative for dots
    uniform bool strands; // whose facing is the way that they run
    out vec4 pixel;
    void main() {
      vec3 normal = normalize(facing + vec3(0, 0, 1e-20)) * (gl_FrontFacing ? 1.0 : -1.0);
      float light = 0.3 + 0.66 * max(dot(normal, vec3(-0.58, 0.5, 0.64)), 0.0) + 0.2 * max(dot(normal, vec3(0.7, -0.1, 0.7)), 0.0);
      float across = 1.0 - pow(dot(normal, vec3(-0.32, 0.28, 0.9)), 2.0);
      if (strands) light = (0.45 + 0.4 * across + 0.35 * pow(max(across, 0.0), 24.0)) * (0.7 + 0.3 * length(facing));
      float rim = pow(1.0 - abs(normal.z), 2.0);
      pixel = opacity < 0.0 ? vec4(paint, 0.85) : opacity < 1.0 ? vec4(paint, opacity + 0.6 * rim) : vec4(paint * light * (gl_FrontFacing ? 1.0 : 0.7), 1);
    }`;
  const FOCAL = 3.2;

  // Lighter means more, all the way up, so that it reads without its hues.
  const RAMP = [[58, 84, 150], [120, 100, 180], [222, 110, 110], [255, 170, 50], [255, 244, 170]];
  Drapefarm.colours = {
    skin: [190, 186, 182],
    prop: [150, 120, 96],
    mark: [255, 150, 30],
    cloths: [[96, 150, 226], [92, 190, 168], [196, 140, 210], [214, 204, 130]],
    ramp(share) {
      const place = Math.min(Math.max(share, 0), 0.9999) * (RAMP.length - 1);
      const [low, high] = RAMP.slice(Math.floor(place));
      return low.map((value, channel) => value + (high[channel] - value) * (place % 1));
    },
    painted(count, colourOf) {
      const paint = new Uint8Array(3 * count);
      for (let vertex = 0; vertex < count; vertex++) paint.set(colourOf(vertex), 3 * vertex);
      return paint;
    },
  };

  const normalsOf = (points, triangles) => {
    const normals = new Float32Array(points.length);
    for (let corner = 0; corner < triangles.length; corner += 3) {
      const a = 3 * triangles[corner], b = 3 * triangles[corner + 1], c = 3 * triangles[corner + 2];
      for (let x = 0; x < 3; x++) {
        const y = (x + 1) % 3, z = (x + 2) % 3;
        const part = (points[b + y] - points[a + y]) * (points[c + z] - points[a + z]) - (points[b + z] - points[a + z]) * (points[c + y] - points[a + y]);
        normals[a + x] += 1e4 * part;
        normals[b + x] += 1e4 * part;
        normals[c + x] += 1e4 * part;
      }
    }
    return normals;
  };

  // A groom's segments come as triangles with no area. Each strand's tangents have a length of their own, for its shade.
  const strandsOf = (points, triangles) => {
    const [lines, tangents] = [triangles.filter((_, corner) => corner % 3 < 2), new Float32Array(points.length)];
    for (let at = 0, shade = 0; at < lines.length; at += 2) {
      const [a, b] = [3 * lines[at], 3 * lines[at + 1]];
      if (lines[at] !== lines[at - 1]) shade = (shade + 0.618) % 1;
      const way = [0, 1, 2].map((x) => points[b + x] - points[a + x]);
      const scale = (0.1 + 1.5 * shade) / (Math.hypot(...way) || 1);
      way.forEach((value, x) => (tangents[a + x] = tangents[b + x] = value * scale));
    }
    return { indices: lines, normals: tangents, strands: true };
  };

  // The centre of some of the points, or of all, and the diagonal of their box.
  Drapefarm.bounds = (points, vertices = Array(points.length / 3).keys()) => {
    const [low, high] = [Array(3).fill(Infinity), Array(3).fill(-Infinity)];
    for (const vertex of vertices) {
      for (let axis = 0; axis < 3; axis++) {
        low[axis] = Math.min(low[axis], points[3 * vertex + axis]);
        high[axis] = Math.max(high[axis], points[3 * vertex + axis]);
      }
    }
    return { centre: low.map((value, axis) => (value + high[axis]) / 2), span: Math.hypot(...low.map((value, axis) => high[axis] - value)) };
  };

  Drapefarm.Renderer = class {
    // `turns` has an angle for each of the views that stand side by side.
    constructor(screen, turns = [0]) {
      Object.assign(this, { screen, turns, canvas: screen.querySelector("canvas"), layers: [] });
      this.camera = { target: [0, 0, 0], span: 2, turn: 0, tilt: 0.15 };
      const gl = (this.gl = this.canvas.getContext("webgl2", { alpha: false, preserveDrawingBuffer: true }));
      if (!gl) return;
      this.program = gl.createProgram();
      for (const [type, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
        const shader = gl.createShader(type);
        gl.shaderSource(shader, source);
        gl.compileShader(shader);
        gl.attachShader(this.program, shader);
      }
      gl.linkProgram(this.program);
      gl.useProgram(this.program);
      gl.enable(gl.DEPTH_TEST);
      gl.enable(gl.BLEND);
      gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
      this.buffers = [];
      this.#listen();
    }

    // Each layer has points, triangles, paint, and an opacity under 1 if it is see-through. Its `dots` are vertices that
    // show through everything.
    show(layers) {
      const { gl } = this;
      if (!gl) return this.complain("This browser has no WebGL 2, so there is no 3D view.");
      const solidFirst = layers.toSorted((a, b) => (b.opacity ?? 1) - (a.opacity ?? 1));
      this.layers = solidFirst.map(({ points, triangles, ...rest }) => ({
        points,
        ...rest,
        ...(triangles[1] === triangles[2] ? strandsOf(points, triangles) : { indices: triangles, normals: normalsOf(points, triangles) }),
      }));
      this.layers.forEach(({ points, indices, normals, paint, dots = [] }, at) => {
        const { array, parts } = (this.buffers[at] ??= { array: gl.createVertexArray(), parts: [0, 1, 2, 3].map(() => gl.createBuffer()) });
        gl.bindVertexArray(array);
        [points, normals, paint].forEach((data, place) => {
          gl.bindBuffer(gl.ARRAY_BUFFER, parts[place]);
          gl.bufferData(gl.ARRAY_BUFFER, data, gl.DYNAMIC_DRAW);
          gl.enableVertexAttribArray(place);
          gl.vertexAttribPointer(place, 3, data === paint ? gl.UNSIGNED_BYTE : gl.FLOAT, data === paint, 0, 0);
        });
        gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, parts[3]);
        gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, 4 * (indices.length + dots.length), gl.DYNAMIC_DRAW);
        gl.bufferSubData(gl.ELEMENT_ARRAY_BUFFER, 0, indices);
        gl.bufferSubData(gl.ELEMENT_ARRAY_BUFFER, 4 * indices.length, Uint32Array.from(dots));
      });
      this.complain("");
      this.draw();
    }

    look(camera) {
      Object.assign(this.camera, camera);
      this.draw();
    }

    complain(message) {
      Object.assign(this.screen.querySelector(".trouble"), { textContent: message, hidden: !message });
    }

    // Words, and between them a colour or "ramp".
    legend(...parts) {
      const legend = this.screen.querySelector(".legend");
      legend.hidden = !parts.length;
      legend.replaceChildren(...parts.map((part) => {
        if (typeof part === "string" && part !== "ramp") return part;
        const swatch = Object.assign(document.createElement("i"), { className: part === "ramp" ? part : "" });
        swatch.style.background = part === "ramp" ? `linear-gradient(90deg, ${RAMP.map((each) => `rgb(${each})`)})` : `rgb(${part})`;
        return swatch;
      }));
    }

    draw() {
      const { gl, canvas, camera } = this;
      if (!gl) return;
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      const uniform = (name) => gl.getUniformLocation(this.program, name);
      const across = width / this.turns.length;
      const shorter = Math.min(across * 1.3, height);
      gl.depthMask(true);
      gl.clearColor(0.141, 0.157, 0.188, 1);
      gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
      gl.uniform3fv(uniform("target"), camera.target);
      gl.uniform3f(uniform("lens"), (FOCAL * camera.span) / 2, (FOCAL * shorter) / across, (FOCAL * shorter) / height);
      this.turns.forEach((turn, view) => {
        gl.viewport(view * across, 0, across, height);
        gl.uniformMatrix3fv(uniform("axes"), true, this.#axes(turn).flat());
        this.layers.forEach(({ indices, strands, opacity = 1 }, at) => {
          gl.depthMask(opacity === 1);
          gl.uniform1f(uniform("opacity"), opacity);
          gl.bindVertexArray(this.buffers[at].array);
          gl.uniform1i(uniform("strands"), strands ? 1 : 0);
          gl.drawElements(strands ? gl.LINES : gl.TRIANGLES, indices.length, gl.UNSIGNED_INT, 0);
        });
        gl.disable(gl.DEPTH_TEST);
        gl.uniform1f(uniform("opacity"), -1);
        this.layers.forEach(({ indices, dots = [] }, at) => {
          gl.bindVertexArray(this.buffers[at].array);
          gl.drawElements(gl.POINTS, dots.length, gl.UNSIGNED_INT, 4 * indices.length);
        });
        gl.enable(gl.DEPTH_TEST);
      });
    }

    // To the right, up, and toward the viewer.
    #axes(more = 0) {
      const { turn, tilt } = this.camera;
      const [sin, cos, rise, level] = [Math.sin(turn + more), Math.cos(turn + more), Math.sin(tilt), Math.cos(tilt)];
      return [[cos, 0, -sin], [-sin * rise, level, -cos * rise], [sin * level, rise, cos * level]];
    }

    #listen() {
      const { canvas, camera } = this;
      let last = null;
      canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture((last = event).pointerId));
      canvas.addEventListener("lostpointercapture", () => (last = null));
      canvas.addEventListener("contextmenu", (event) => event.preventDefault());
      canvas.addEventListener("pointermove", (event) => {
        if (last?.pointerId !== event.pointerId) return;
        const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY].map((pixels) => pixels / canvas.clientHeight);
        const [right, up] = this.#axes();
        last = event;
        if (event.shiftKey || event.buttons > 1) this.look({ target: camera.target.map((value, axis) => value + camera.span * (y * up[axis] - x * right[axis])) });
        else this.look({ turn: camera.turn - 4 * x, tilt: Math.min(Math.max(camera.tilt + 4 * y, -1.5), 1.5) });
      });
      canvas.addEventListener("wheel", (event) => {
        event.preventDefault();
        this.look({ span: camera.span * Math.exp(Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 100) / 600) });
      }, { passive: false });
      new ResizeObserver(() => this.draw()).observe(canvas);
    }
  };
}
