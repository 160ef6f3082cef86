from cupy.cuda import runtime


def is_available():
    try:
        return runtime.getDeviceCount() > 0
    except runtime.CUDARuntimeError:
        return False


def get_device_id():
    return runtime.getDevice()


class Device:
    def __init__(self, device=None):
        self.id = runtime.getDevice() if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __enter__(self):
        return self.use()

    def __exit__(self, *args):
        pass

    def use(self):
        runtime.setDevice(self.id)
        return self

    def synchronize(self):
        runtime.deviceSynchronize()

    @property
    def compute_capability(self):
        return "{major}{minor}".format(**runtime.getDeviceProperties(self.id))

    @property
    def mem_info(self):
        return runtime.memGetInfo()
