"""`lbnet webgpu-host`: the hidden command that the engine starts as its child."""


def webgpu_host() -> None:
    from lbnet.inference.host import serve

    serve()
