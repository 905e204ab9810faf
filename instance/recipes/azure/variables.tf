variable "disk_file" {
  description = "The file that `bailey image disk bailey.vhd` wrote. It is used once: later releases come by `bailey update`."
  type        = string
}

variable "allowed" {
  description = "The address ranges that may reach port 443. A phone on the move, and a certificate by ACME, need 0.0.0.0/0."
  type        = list(string)
}

variable "name" {
  type    = string
  default = "bailey"
}

variable "disk_gib" {
  description = "Raise it and restart the machine, and the volume grows."
  type        = number
  default     = 32

  validation {
    condition     = var.disk_gib >= 8 && var.disk_gib <= 4095
    error_message = "The disk must have from 8 to 4095 GiB."
  }
}

variable "subscription" {
  type = string
}

variable "location" {
  type = string
}

variable "machine" {
  description = "An x86-64 size that has Trusted Launch and SCSI disks."
  type        = string
  default     = "Standard_B1ms"
}
