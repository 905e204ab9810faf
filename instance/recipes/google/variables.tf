variable "disk_file" {
  description = "The file that `bailey image disk bailey.tar.gz` wrote. It is used once: later releases come by `bailey update`."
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
    condition     = var.disk_gib >= 10 && var.disk_gib <= 4096
    error_message = "The disk must have from 10 to 4096 GiB."
  }
}

variable "project" {
  type = string
}

variable "zone" {
  type = string
}

variable "machine" {
  description = "An x86-64 machine type that takes balanced persistent disks."
  type        = string
  default     = "e2-small"
}

variable "secure_boot_certificate" {
  description = "For Secure Boot: the file bailey.cer of `bailey key secure-boot`."
  type        = string
  default     = null
}
