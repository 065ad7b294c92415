"""For `torchrun -m surg_assist_training`."""

from surg_assist_training.main import main

if __name__ == "__main__":
    main()
