"""Print MuJoCo's motions for the tables in tests/unit/env/test_control.c.

Usage: python tests/reference/reference_control.py

The models give only shapes, masses and joints, so MuJoCo works out the inertias and the equations
of motion by itself. A row is a count of ticks, and then the positions and the velocities.
"""

from collections.abc import Callable

import mujoco

CARTPOLE = """
<mujoco>
  <option timestep="0.01" integrator="RK4"><flag contact="disable"/></option>
  <worldbody><body>
    <joint name="rail" type="slide" axis="1 0 0" damping="5e-4"/>
    <geom type="box" size="0.2 0.15 0.1" mass="1"/>
    <body>
      <joint axis="0 1 0" damping="2e-6"/>
      <geom type="capsule" fromto="0 0 0 0 0 1" size="0.045" mass="0.1"/>
    </body>
  </body></worldbody>
  <actuator><motor joint="rail" gear="10"/></actuator>
</mujoco>
"""

REACHER = """
<mujoco>
  <option timestep="0.02"><flag contact="disable"/></option>
  <default>
    <joint axis="0 0 1" damping="0.01"/>
    <geom type="capsule" fromto="0 0 0 0.12 0 0" size="0.01"/>
    <motor gear="0.05"/>
  </default>
  <worldbody><body>
    <joint name="shoulder"/><geom/>
    <body pos="0.12 0 0"><joint name="wrist"/><geom/></body>
  </body></worldbody>
  <actuator><motor joint="shoulder"/><motor joint="wrist"/></actuator>
</mujoco>
"""


def zigzag(tick: int, period: int) -> float:
    """From 1 down to -1 and back. With a period that is a power of two, floats hold it exactly."""
    return abs(4 * (tick % period) / period - 2) - 1


def record(name: str, xml: str, start: list[float], control: Callable[[int], list[float]]) -> None:
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    data.qpos[:] = start
    print(f"// {name}, MuJoCo {mujoco.__version__}")
    for tick in range(300):
        data.ctrl[:] = control(tick)
        mujoco.mj_step(model, data)
        if tick + 1 in (1, 50, 300):
            values = ", ".join(f"{value:.10g}" for value in [*data.qpos, *data.qvel])
            print(f"{{{tick + 1}, {{{values}}}}},")


if __name__ == "__main__":
    record("cartpole", CARTPOLE, [0.1, 0.5], lambda tick: [zigzag(tick, 64)])
    record("reacher", REACHER, [0.3, -1.0], lambda tick: [zigzag(tick, 128), zigzag(tick, 32)])
