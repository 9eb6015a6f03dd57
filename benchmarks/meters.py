"""CPU time, of this process and of others."""

import resource
import subprocess
import time

import psutil


def ended_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def processes_of(server):
    parent = psutil.Process(server.process.pid)
    return [parent, *parent.children(recursive=True)]


def cpu_of(work, *servers):
    """Seconds that `work` costs this process, the children that it waits for, and these servers."""

    def used():
        served = sum(sum(each.cpu_times()[:2]) for server in servers for each in processes_of(server))
        return time.process_time() + ended_children() + served

    before = used()
    work()
    return used() - before


def ffmpeg(*arguments):
    command = ["ffmpeg", "-nostdin", "-v", "error", *arguments]
    return cpu_of(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def plain_decode(path):
    return ffmpeg("-threads", "1", "-i", path, "-f", "null", "-")
