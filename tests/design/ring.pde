# A ring around a flux: E = (m - 0.3)².
# value E[1] = 0.09
# value E[2] = 0.49
# value E[3] = 1.69
space x in [0, 2*pi] periodic
field psi { complex }
eigenvalue E { count = 3 }
equation -psi_xx + 0.6*im*psi_x + 0.09*psi = E*psi
