from ata_speed.cli import main

if __name__ == "__main__":
    main()
